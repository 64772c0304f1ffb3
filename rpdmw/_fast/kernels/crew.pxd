# Threads that share the tasks of one small job after another. They wait awake, because waking a
# thread takes longer than a task, and so they live for one pass of a model only.

from libcpp.atomic cimport atomic

cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass
    int pthread_create(pthread_t*, void*, void* (*)(void*) noexcept nogil, void*)
    int pthread_join(pthread_t, void**)

cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef enum:
    MOST_THREADS = 8
    PATIENCE = 200_000  # looks at an unfinished task before the core is offered to others

ctypedef void (*Task)(void* job, Py_ssize_t index, int worker) noexcept nogil

cdef cppclass Crew:
    Task task
    void* job
    Py_ssize_t count
    atomic[Py_ssize_t] waiting, unfinished
    atomic[int] arrived, dismissed
    int size
    pthread_t[MOST_THREADS] helpers


cdef inline void gather(Crew* crew, int threads) noexcept nogil:
    crew.waiting.store(0)
    crew.arrived.store(1)
    crew.dismissed.store(0)
    crew.size = 1
    while crew.size < threads and not pthread_create(&crew.helpers[crew.size], NULL, serve, crew):
        crew.size += 1


cdef inline void share(Crew* crew, Task task, void* job, Py_ssize_t count) noexcept nogil:
    """Returns when all the tasks are done. It waits for no helper that has taken none."""
    cdef Py_ssize_t looks = 0
    crew.task, crew.job, crew.count = task, job, count
    crew.unfinished.store(count)
    crew.waiting.store(count)
    take_tasks(crew, 0)
    while crew.unfinished.load():
        looks += 1
        if looks > PATIENCE:
            sched_yield()


cdef inline void dismiss(Crew* crew) noexcept nogil:
    crew.dismissed.store(1)
    for helper in range(1, crew.size):
        pthread_join(crew.helpers[helper], NULL)


cdef inline void* serve(void* own) noexcept nogil:
    cdef Crew* crew = <Crew*>own
    cdef int worker = crew.arrived.fetch_add(1)
    while not crew.dismissed.load():
        take_tasks(crew, worker)
        sched_yield()
    return NULL


cdef inline void take_tasks(Crew* crew, int worker) noexcept nogil:
    cdef Py_ssize_t left
    while crew.waiting.load() > 0:
        left = crew.waiting.fetch_sub(1)
        if left > 0:
            crew.task(crew.job, crew.count - left, worker)
            crew.unfinished.fetch_sub(1)
