"""The best local minima at one penalty, and their passage between neighbouring penalties.

A call runs many descents, since one alone is too short to be worth giving up the GIL for.
Tolerances are changes in the robustness weights, which lie between 0 and 1.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memcpy

from robusthd._cext.descent cimport Descent
from robusthd._cext.runtime cimport Workspace, resized
from robusthd._cext.solution cimport Point, Solution, copy_of, point_size

cdef double ROUGH = 3e-3
cdef double SAME_BRANCH = 0.3
cdef enum:
    MAX_STEPS = 500
    EXPLORING_STEPS = 2
    EARLIER = 1  # The neighbours that a minimum has yet to be tried at.
    LATER = 2

cdef struct Shelf:  # Owns its points, the best first.
    double lam
    Py_ssize_t keep, count, room
    Point** points
    int* due


cdef int insert(Shelf* shelf, Point* point, int due) except -1 nogil:
    cdef Py_ssize_t place = shelf.count, room = 2 * shelf.room + 12
    if place == shelf.room:
        shelf.points = <Point**>resized(shelf.points, room * sizeof(Point*))
        shelf.due = <int*>resized(shelf.due, room * sizeof(int))
        shelf.room = room
    while place and point.objective < shelf.points[place - 1].objective:
        shelf.points[place], shelf.due[place] = shelf.points[place - 1], shelf.due[place - 1]
        place -= 1
    shelf.points[place], shelf.due[place] = point, due
    shelf.count += 1
    return 0


cdef void truncate(Shelf* shelf, Py_ssize_t count) noexcept nogil:
    while shelf.count > count:
        shelf.count -= 1
        free(shelf.points[shelf.count])


cdef int attempt(Shelf* shelf, Descent descent, const Point* start, int source) except -1 nogil:
    """Descend, and keep the minimum if it is new and among the best.

    A `start` from the neighbour `source` is not sent back there, if that would retrace the step.
    """
    cdef Py_ssize_t i, count = 0
    cdef double limit = INFINITY
    if shelf.count >= shelf.keep:
        limit = shelf.points[shelf.count - 1].objective
    if start:
        descent.load(start)
    if not descent.descend(shelf.lam, MAX_STEPS, ROUGH, shelf.points, shelf.count):
        return 0
    if shelf.count and not descent.objective < limit:
        return 0
    if source and not descent.is_near(start, SAME_BRANCH):
        source = 0
    for i in range(shelf.count):
        if descent.is_same(shelf.points[i]):
            free(shelf.points[i])
        else:
            shelf.points[count], shelf.due[count] = shelf.points[i], shelf.due[i]
            count += 1
    shelf.count = count
    insert(shelf, descent.point(True), (EARLIER | LATER) & ~source)
    truncate(shelf, shelf.keep)
    return 0


cdef const Point** points_of(list solutions, Workspace space) except NULL:
    cdef const Point** points = <const Point**>space.allocate(len(solutions), sizeof(Point*))
    cdef Py_ssize_t i
    for i in range(len(solutions)):
        points[i] = (<Solution?>solutions[i]).point()
    return points


@cython.final
cdef class Level:
    """Level(lam, keep): up to `keep` minima. One thread uses it, with descents on the same rows."""

    cdef Shelf shelf

    def __init__(self, double lam, Py_ssize_t keep):
        self.shelf.lam, self.shelf.keep = lam, max(keep, 1)

    def __dealloc__(self):
        truncate(&self.shelf, 0)
        free(self.shelf.points)
        free(self.shelf.due)

    @property
    def lam(self):
        return self.shelf.lam

    def best(self, Py_ssize_t count):
        return [copy_of(self.shelf.points[i]) for i in range(min(count, self.shelf.count))]

    def clear(self):
        truncate(&self.shelf, 0)

    def offer(self, Descent descent not None, list starts, const double[:, ::1] weights=None):
        """Descend from each start, or from its refit to its row of `weights`."""
        cdef Workspace space = Workspace()
        cdef const Point** points = points_of(starts, space)
        cdef Py_ssize_t count = len(starts), i
        cdef bint refit = weights is not None
        if refit and (weights.shape[0] != count or weights.shape[1] != descent.n):
            raise ValueError("There must be one weight per start and row.")
        with nogil:
            for i in range(count):
                descent.load(points[i])
                if refit:
                    descent.fit(&weights[i, 0], self.shelf.lam)
                attempt(&self.shelf, descent, NULL, 0)

    def explore(self, Descent descent not None, list starts, Py_ssize_t converge):
        """A start's own objective says little about where it leads, so all get a few steps. The
        `converge` best are then offered."""
        cdef Level explored = Level(self.shelf.lam, 1)
        cdef Py_ssize_t i
        explored.gather(descent, starts, EXPLORING_STEPS, ROUGH)
        with nogil:
            for i in range(min(converge, explored.shelf.count)):
                attempt(&self.shelf, descent, explored.shelf.points[i], 0)

    def finish(self, Descent descent not None, list starts, double tolerance):
        """Hold, in place of what it did, all the distinct minima that these starts converge to."""
        self.clear()
        self.gather(descent, starts, MAX_STEPS, tolerance)

    cdef int gather(self, Descent descent, list starts, Py_ssize_t steps,
                    double tolerance) except -1:
        """Descend from each start, and keep the end unless a better point is already there."""
        cdef Shelf* shelf = &self.shelf
        cdef Workspace space = Workspace()
        cdef const Point** points = points_of(starts, space)
        cdef Py_ssize_t count = len(starts), i
        with nogil:
            for i in range(count):
                descent.load(points[i])
                if descent.descend(shelf.lam, steps, tolerance, shelf.points, shelf.count):
                    insert(shelf, descent.point(True), 0)
        return 0

    def dispatch(self, bint later):
        """A level with copies of the minima that are due at one neighbour, as they then are not."""
        cdef Level out = Level(self.shelf.lam, 1)
        cdef int side = LATER if later else EARLIER
        cdef Py_ssize_t i
        cdef const Point* point
        cdef size_t size
        for i in range(self.shelf.count):
            if self.shelf.due[i] & side:
                point = self.shelf.points[i]
                size = point_size(point.k, point.n)
                insert(&out.shelf, <Point*>memcpy(resized(NULL, size), point, size), side)
                self.shelf.due[i] &= ~side
        return out


cdef Shelf** shelves_of(list levels, Workspace space) except NULL:
    cdef Shelf** shelves = <Shelf**>space.allocate(len(levels), sizeof(Shelf*))
    cdef Py_ssize_t i
    for i in range(len(levels)):
        shelves[i] = &(<Level?>levels[i]).shelf
    return shelves


cdef Shelf* next_due(Shelf** here, Py_ssize_t* place) noexcept nogil:
    """Of the minima on either side that are due here, the best: its shelf, or NULL, and place."""
    cdef Shelf* best = NULL
    cdef Shelf* shelf
    cdef double least = INFINITY, objective
    cdef Py_ssize_t side, i
    for side in range(-1, 2, 2):
        shelf = here[side]
        for i in range(shelf.count):
            objective = shelf.points[i].loss + here[0].lam * shelf.points[i].penalty
            if shelf.due[i] & (LATER if side < 0 else EARLIER) and (not best or objective < least):
                best, place[0], least = shelf, i, objective
    return best


cdef bint any_due(Shelf** shelves, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t index, place
    for index in range(1, count - 1):
        if next_due(shelves + index, &place):
            return True
    return False


def needs_sweep(list levels):
    """Whether `sweep` has anything to do."""
    cdef Workspace space = Workspace()
    return any_due(shelves_of(levels, space), len(levels))


def sweep(Descent descent not None, list levels):
    """Try each new minimum at the levels beside it, to and fro, until none is new.

    The first level and the last only supply starts.
    """
    cdef Workspace space = Workspace()
    cdef Shelf** shelves = shelves_of(levels, space)
    cdef Py_ssize_t count = len(levels), step, index, place
    cdef Shelf* source
    cdef bint forth = True, earlier
    with nogil:
        while any_due(shelves, count):
            for step in range(1, count - 1):
                index = step if forth else count - 1 - step
                source = next_due(shelves + index, &place)
                while source:
                    earlier = source == shelves[index - 1]
                    source.due[place] &= ~(LATER if earlier else EARLIER)
                    attempt(shelves[index], descent, source.points[place],
                            EARLIER if earlier else LATER)
                    source = next_due(shelves + index, &place)
            forth = not forth
