lagloop_module(analysis base blas_guard)

# Complex products are the inner loop here, and nothing relies on C's rules for complex infinities.
include(CheckCCompilerFlag)
check_c_compiler_flag(-fcx-limited-range HAVE_CX_LIMITED_RANGE)
if(HAVE_CX_LIMITED_RANGE)
  target_compile_options(analysis PRIVATE -fcx-limited-range)
endif()
