"""What every kernel needs from the process: memory, Ctrl-C and the processor's abilities."""

import threading
from concurrent.futures import CancelledError

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdlib cimport calloc, free, realloc

cdef extern from *:
    """
    #if defined(__GNUC__) && defined(__x86_64__)
    #define cpu_has(name) __builtin_cpu_supports(name)
    #else
    #define cpu_has(name) 0
    #endif
    #define HAS_AVX2 (cpu_has("avx2") && cpu_has("fma"))
    #define HAS_AVX512 (HAS_AVX2 && cpu_has("avx512f") && cpu_has("avx512dq") \
                        && cpu_has("avx512vl") && cpu_has("avx512bw"))
    """
    bint HAS_AVX2
    bint HAS_AVX512

cdef enum:
    ALIGN = 64
    WORK_BETWEEN_POLLS = 50_000_000

# A worker thread sets `current.cancelled` to the event that its pool raises on Ctrl-C.
current = threading.local()


def instruction_sets():
    """The builds that this processor can run, narrowest first."""
    return ["baseline"] + ["avx2"] * <bint>(HAS_AVX2 != 0) + ["avx512"] * <bint>(HAS_AVX512 != 0)


def poll():
    """Raise if Ctrl-C was pressed, or if this thread's pool has been cancelled."""
    PyErr_CheckSignals()
    cancelled = getattr(current, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise CancelledError


def padded(Py_ssize_t n, Py_ssize_t p):
    """Zeros of shape (pad(n), p), column-major and aligned: the layout of the vector loops."""
    size = pad(n) * p
    block = np.zeros(size + PAD)
    start = -block.__array_interface__["data"][0] % ALIGN // 8
    return block[start:start + size].reshape((pad(n), p), order="F")


cdef void* resized(void* block, size_t size) except NULL nogil:
    """C's realloc, which makes a new block from NULL, with Python's error."""
    block = realloc(block, size)
    if block == NULL:
        with gil:
            raise MemoryError
    return block


cdef class Workspace:
    """Base of the kernel classes: owns zeroed, padded, aligned buffers and heeds Ctrl-C.

    One thread uses an instance at a time.
    """

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self._count):
            free(self._blocks[i])
        free(self._blocks)

    cdef void* allocate(self, Py_ssize_t n, size_t itemsize) except NULL:
        self._blocks = <void**>resized(self._blocks, (self._count + 1) * sizeof(void*))
        cdef char* block = <char*>calloc(pad(n) + PAD + ALIGN // itemsize, itemsize)
        if block == NULL:
            raise MemoryError(f"Could not allocate {n * itemsize / 1e9:.1f} GB.")
        self._blocks[self._count] = block
        self._count += 1
        return block + (ALIGN - <size_t>block % ALIGN) % ALIGN

    cdef double* doubles(self, Py_ssize_t n) except NULL:
        return <double*>self.allocate(n, sizeof(double))

    cdef Py_ssize_t* indices(self, Py_ssize_t n) except NULL:
        return <Py_ssize_t*>self.allocate(n, sizeof(Py_ssize_t))

    cdef unsigned char* flags(self, Py_ssize_t n) except NULL:
        return <unsigned char*>self.allocate(n, 1)

    cdef int tick(self, double work) except -1 nogil:
        """Count `work` multiply-adds; every so many, take the GIL and poll."""
        self._work += work
        if self._work > WORK_BETWEEN_POLLS:
            self._work = 0
            with gil:
                poll()
        return 0
