cmake_minimum_required(VERSION 3.16)
project(shapes C)

add_subdirectory("${LAYER}" layer)
add_executable(tool tool.c)
target_link_libraries(tool sh_tracing::layer)
install(TARGETS tool)
