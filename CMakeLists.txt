cmake_minimum_required(VERSION 3.18...3.31)
project(exactile LANGUAGES NONE)

# Without this check, the wrong compiler would give hundreds of errors and no advice.
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
endif()
if(NOT CMAKE_CXX_COMPILER OR MSVC)
  message(FATAL_ERROR "exactile needs a C++20 compiler: GCC 11 or later, or Clang 16 or later. "
    "On Windows that means mingw-w64's g++, not MSVC: install MSYS2, run "
    "`pacman -S mingw-w64-ucrt-x86_64-gcc` in it, and put C:\\msys64\\ucrt64\\bin on PATH. "
    "The variable CXX picks among compilers.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
# There are no C++ modules, and to look for them CMake needs a program that Clang often comes without.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

set(EXACTILE_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize= takes them")
if(EXACTILE_SANITIZE)
  add_compile_options(-fsanitize=${EXACTILE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${EXACTILE_SANITIZE})
  # Quick to compile and to run, with line numbers for reports and bounds checks in containers.
  set(CMAKE_CXX_FLAGS_DEBUG "-Og -g1 -D_GLIBCXX_ASSERTIONS")
endif()

# Error bounds assume that each written operation rounds by itself, so nothing may be fused.
set(options -ffp-contract=off -fno-math-errno -Wall -Wextra)

file(GLOB_RECURSE portable CONFIGURE_DEPENDS native/*.cpp)
file(GLOB_RECURSE vector_loops CONFIGURE_DEPENDS native/vector_loops.cpp)
list(REMOVE_ITEM portable ${vector_loops})

# STABLE_ABI takes effect from Python 3.12.
nanobind_add_module(_kernel NOMINSIZE STABLE_ABI ${portable})
# nanobind's own sources compile in about half the time as one file.
get_target_property(nanobind_library _kernel LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX "^nanobind")
set_target_properties(${nanobind_library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(_kernel PRIVATE native)
target_link_libraries(_kernel PRIVATE Threads::Threads)
target_compile_options(_kernel PRIVATE ${options})

if(WIN32)
  target_link_libraries(_kernel PRIVATE ws2_32)
  # Python doesn't look on PATH for a module's DLLs, so the compiler's own libraries go inside it.
  target_link_options(_kernel PRIVATE -static)
endif()

# Compiles each vector_loops.cpp over native/vectors/NAME.hpp, with the flags that follow the name. That code
# runs only after runtime/isa.cpp has found the set on the processor.
function(add_instruction_set name)
  add_library(${name} OBJECT ${vector_loops})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_include_directories(${name} PRIVATE native)
  target_compile_definitions(${name} PRIVATE EXACTILE_PRIMITIVES="vectors/${name}.hpp")
  target_compile_options(${name} PRIVATE ${options} ${ARGN})
  target_sources(_kernel PRIVATE $<TARGET_OBJECTS:${name}>)
  set(sets ${sets} ${name} PARENT_SCOPE)
endfunction()

add_instruction_set(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  add_instruction_set(neon)
  set(family EXACTILE_ARM)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # On Windows GCC aligns the stack to 16 bytes, yet keeps wider vectors there with moves that fault
    # unless they are aligned (GCC bug 54412). The assembler swaps in the moves that don't.
    list(APPEND avx2_flags -Wa,-muse-unaligned-vector-move)
  endif()
  add_instruction_set(avx2 ${avx2_flags})
  add_instruction_set(avx512 ${avx2_flags} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
  set(family EXACTILE_X86)
endif()
set_property(TARGET _kernel ${sets} APPEND PROPERTY COMPILE_DEFINITIONS ${family})

install(TARGETS _kernel LIBRARY DESTINATION exactile)
