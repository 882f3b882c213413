# Builds outside Muster's tree, against the installed package. See docs/trainer-library.md.
cmake_minimum_required(VERSION 3.22)
project(Spirals LANGUAGES CXX)

find_package(MusterTrainer REQUIRED)
add_executable(spirals spirals.cc)
target_link_libraries(spirals PRIVATE Muster::trainer)
