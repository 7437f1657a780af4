# A Level Zero driver that links the layer. LAYER is a vendored folder, from `layergen gen --api level-zero --out DIR`.
#
#     cmake -S examples/driver -B build -DLAYER=DIR && cmake --build build

cmake_minimum_required(VERSION 3.16)
project(example_driver C)

set(LAYER "" CACHE PATH "The vendored layer")
add_subdirectory("${LAYER}" layer EXCLUDE_FROM_ALL)
find_path(LEVEL_ZERO level_zero/ze_ddi.h REQUIRED)

add_library(example_driver SHARED driver.c)
target_include_directories(example_driver SYSTEM PRIVATE "${LEVEL_ZERO}" "${LEVEL_ZERO}/level_zero")
target_link_libraries(example_driver PRIVATE ze_tracing::embed)
