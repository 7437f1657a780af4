# A Level Zero driver that links the layer. LAYER is a vendored folder, from `layergen gen --api level-zero --out DIR`.
#
#     cmake -S examples/driver -B build -DLAYER=DIR && cmake --build build

cmake_minimum_required(VERSION 3.16)
project(example_driver C)

set(LAYER "" CACHE PATH "The vendored layer")
set(EMBED "${LAYER}/target/release/libze_tracing_embed.a")
find_path(LEVEL_ZERO level_zero/ze_ddi.h REQUIRED)
find_package(Threads REQUIRED)

add_custom_target(layer
    COMMAND cargo build --release --package ze_tracing_embed --target-dir target
    WORKING_DIRECTORY "${LAYER}"
    BYPRODUCTS "${EMBED}")

add_library(example_driver SHARED driver.c)
add_dependencies(example_driver layer)
target_include_directories(example_driver PRIVATE "${LAYER}/include")
target_include_directories(example_driver SYSTEM PRIVATE "${LEVEL_ZERO}" "${LEVEL_ZERO}/level_zero")
target_link_libraries(example_driver PRIVATE "${EMBED}" Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(example_driver PRIVATE
    # The driver exports only its own symbols,
    "LINKER:--exclude-libs,libze_tracing_embed.a"
    # holds only the wrappers that it uses,
    "LINKER:--gc-sections"
    # and stays loaded for the threads that have called it.
    "LINKER:-z,nodelete")
