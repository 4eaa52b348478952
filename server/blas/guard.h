// OpenBLAS comes in two builds, and each needs care. The serial one shares scratch buffers between
// calls with no lock, so two threads would corrupt each other's results. The threaded one starts a
// pool of busy threads as it loads.
#pragma once

// Put around every call to LAPACK or BLAS. They take turns only on the serial OpenBLAS.
void blas_enter(void);
void blas_leave(void);
