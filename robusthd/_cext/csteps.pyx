"""Concentration steps: local search for the subset of rows that a loss fits best.

`TrimmedProblem` holds the search, and a subclass the loss. A candidate is a subset (0/1 per
row) with a state (the coefficients of its fit, intercepts first).
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from robusthd._cext.active_set cimport EXACT
from robusthd._cext.runtime cimport pad
from robusthd._cext.simd.linalg cimport dot
from robusthd._cext.simd.order cimport mark_least

cdef double PROGRESS = 1e-11  # A move must lower the objective by this share.
cdef double HOPE = 3  # An exchange is tried if the newcomer costs at most this times the leaver.
cdef enum:
    MEMORY = 4096  # Slots for the subsets visited in one call.
    MAX_WIDTH = 16

cdef enum Move:
    FAILED
    TAKEN
    MERGED  # It leads to where an earlier candidate has been.


cdef class TrimmedProblem(Workspace):
    """TrimmedProblem(strata, quota, state_size): keep quota[s] of the rows with strata == s."""

    def __init__(self, const Py_ssize_t[::1] strata, const Py_ssize_t[::1] quota, state_size):
        cdef Py_ssize_t s, i, count = 0, n = strata.shape[0]
        cdef unsigned long long bits = 88172645463325252
        cdef int spare = 12 + int(n).bit_length()
        self.n, self.n_strata, self.state_size = n, quota.shape[0], state_size
        self.members = self.indices(n)
        self.bounds, self.quota = self.indices(self.n_strata + 1), self.indices(self.n_strata)
        for s in range(self.n_strata):
            for i in range(n):
                self.members[count] = i
                count += strata[i] == s
            self.bounds[s + 1] = count
            self.quota[s] = min(quota[s], count - self.bounds[s])
            self.h += self.quota[s]
        self.current, self.trial, self.costs = self.doubles(n), self.doubles(n), self.doubles(n)
        self.losses, self.values = self.doubles(n), self.doubles(n)
        self.scratch = self.doubles(2 * pad(n))
        self.visited, self.found = self.doubles(MEMORY), self.doubles(MEMORY)
        self.walker, self.row_keys = self.indices(MEMORY), self.doubles(n)
        for i in range(n):
            bits ^= bits << 13
            bits ^= bits >> 7
            bits ^= bits << 17
            self.row_keys[i] = (bits >> spare) + 1  # Whole numbers whose sums are exact.

    cdef int fit(self, const double* w, Py_ssize_t scans, double* objective) except -1 nogil:
        """Fit the rows with w = 1 from the last fit or `load`; set `converged` and `partial`."""
        with gil:
            raise NotImplementedError

    cdef void save(self, double* state) noexcept nogil:
        """Write out the last fit."""

    cdef void load(self, const double* state) noexcept nogil:
        """Start the next fit from `state`; NULL means from nothing."""

    cdef bint row_losses(self, double* out) except -1 nogil:
        """Each row's loss under the last fit, such that keeping the least cannot raise the
        objective. False if the fit does not rank the rows. `out` has pad(n) entries."""
        return False

    cdef bint row_costs(self, double* out) except -1 nogil:
        """What each row adds to the objective, allowing for the refit; False if unknown."""
        return False

    cdef bint losses_at(self, const double* state, double* out) except -1 nogil:
        """As `row_losses`, for coefficients that were fitted to other rows."""
        return False

    cdef double merit(self, double objective) noexcept nogil:
        """What candidates are ranked by, the lowest first, for the last fit."""
        return objective

    def be_rough(self):
        """Allow inexact fits from now on: they serve only to rank starts."""

    def subsets_from_rows(self, const Py_ssize_t[:, ::1] rows):
        """Fit each small set of rows, and return the subsets that those fits suit best."""
        subsets = np.empty((rows.shape[0], self.n), np.uint8)
        cdef unsigned char[:, ::1] out = subsets
        cdef Py_ssize_t b, i
        cdef double objective
        with nogil:
            for b in range(rows.shape[0]):
                memset(self.current, 0, self.n * sizeof(double))
                for i in range(rows.shape[1]):
                    self.current[rows[b, i]] = 1
                self.load(NULL)
                self.fit(self.current, 1, &objective)
                if not self.row_losses(self.costs):
                    for i in range(self.n):  # Any order will do, if it differs between starts.
                        self.costs[i] = self.row_keys[(i + rows[b, 0] + b) % self.n]
                self.subset_of(self.costs, &out[b, 0])
        return subsets

    def subsets_from_states(self, const double[:, ::1] states):
        """The subsets that these coefficients suit best."""
        subsets = np.empty((states.shape[0], self.n), np.uint8)
        cdef unsigned char[:, ::1] out = subsets
        cdef Py_ssize_t b
        with nogil:
            for b in range(states.shape[0]):
                if not self.losses_at(&states[b, 0], self.costs):
                    memcpy(self.costs, self.row_keys, self.n * sizeof(double))
                self.subset_of(self.costs, &out[b, 0])
        return subsets

    def subset_from_costs(self, const double[::1] costs):
        """The subset with the least of these costs."""
        subset = np.empty(self.n, np.uint8)
        cdef unsigned char[::1] out = subset
        with nogil:
            self.subset_of(&costs[0], &out[0])
        return subset

    cdef void subset_of(self, const double* costs, unsigned char* subset) noexcept nogil:
        keep_least(self, costs, self.trial)
        pack(self.trial, subset, self.n)

    cdef int descend_from(self, unsigned char* subset, double* state, Py_ssize_t steps, bint refits,
                          double* objective) except -1 nogil:
        """`descend` for one candidate, in place."""
        cdef Walk walk
        walk.number, walk.scans, walk.refits, walk.width = 0, EXACT, refits, 0
        forget_tracks(self)
        self.load(state)
        walk_down(self, &walk, subset, subset, state, steps)
        objective[0] = walk.objective
        return 0

    def descend(self, const unsigned char[:, ::1] subsets, const double[:, ::1] states,
                Py_ssize_t steps, Py_ssize_t scans=EXACT, bint refits=True, Py_ssize_t width=0):
        """Fit each subset, then make up to `steps` moves that each lower the objective.

        Fits start from `states`, or if that is None from the fit before. `scans` limits the
        solver. A move keeps the rows of least cost (with `refits`) or loss; when those fail,
        single exchanges among the `width` worst rows inside and best outside are tried.

        Returns subsets, states, objectives, merits and whether each fit converged. A candidate
        that runs into the track of an earlier one stops there, with an infinite merit and the
        objective that the other reached.
        """
        cdef Py_ssize_t b, count = subsets.shape[0]
        result = (np.empty((count, self.n), np.uint8), np.zeros((count, self.state_size)),
                  np.empty(count), np.empty(count), np.empty(count, np.uint8))
        cdef unsigned char[:, ::1] subset = result[0]
        cdef double[:, ::1] state = result[1]
        cdef double[::1] objective = result[2], merit = result[3]
        cdef unsigned char[::1] converged = result[4]
        cdef bint warm = states is not None
        cdef Walk walk
        walk.scans, walk.refits, walk.width = scans, refits, min(width, <Py_ssize_t>MAX_WIDTH)
        with nogil:
            forget_tracks(self)
            for b in range(count):
                if warm:
                    self.load(&states[b, 0])
                walk.number = b
                if not walk_down(self, &walk, &subsets[b, 0], &subset[b, 0], &state[b, 0], steps):
                    walk.merit, walk.objective = INFINITY, objective[walk.number]
                objective[b], merit[b], converged[b] = walk.objective, walk.merit, walk.converged
        return result


def leaders(merits, Py_ssize_t count):
    """Where the `count` least merits are, in order, skipping ties and (after the first) infinity."""
    order = merits.argsort(kind="stable")
    cdef const double[::1] merit = merits
    cdef Py_ssize_t[::1] place = order
    cdef Py_ssize_t i, kept = 1
    cdef double last
    for i in range(1, place.shape[0]):
        last = merit[place[kept - 1]]
        if kept < count and last + 1e-10 * fabs(last) < merit[place[i]] < INFINITY:
            place[kept] = place[i]
            kept += 1
    return order[:kept]


cdef struct Walk:
    double* state
    double key, objective, merit
    bint converged
    bint away  # Whether the problem's last fit is a failed trial rather than `state`.
    bint unscanned  # Whether `state` was fitted on the solver's working set alone.
    bint refits
    Py_ssize_t number  # Its own, or after a merger that of the walk it ran into.
    Py_ssize_t scans, width


cdef inline void pack(const double* w, unsigned char* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = w[i] != 0


cdef void keep_least(TrimmedProblem t, const double* costs, double* w) noexcept nogil:
    """Mark each stratum's quota of least costs; ties go to the earlier row, NaN comes last."""
    cdef Py_ssize_t s, i, size
    cdef const Py_ssize_t* rows
    cdef double cost
    for s in range(t.n_strata):
        rows, size = t.members + t.bounds[s], t.bounds[s + 1] - t.bounds[s]
        for i in range(size):
            cost = costs[rows[i]]
            t.values[i] = cost if cost == cost else INFINITY
        mark_least(t.values, size, t.quota[s], rows, 1, w, t.scratch)


cdef void forget_tracks(TrimmedProblem t) noexcept nogil:
    if t.n_visited:
        memset(t.visited, 0, MEMORY * sizeof(double))
    t.n_visited = 0


cdef Py_ssize_t slot_of(TrimmedProblem t, const double* w, double* key) noexcept nogil:
    """Where the subset is recorded, or would be."""
    cdef Py_ssize_t place
    key[0] = dot(w, t.row_keys, pad(t.n))
    place = <unsigned long long>key[0] % MEMORY
    while t.visited[place] != 0 and t.visited[place] != key[0]:
        place = (place + 1) % MEMORY
    return place


cdef int attempt(TrimmedProblem t, Walk* walk) except -1 nogil:
    """Fit the subset in `trial`, and move there if it is better."""
    cdef double objective, key, bar = walk.objective * (1 - PROGRESS)
    cdef Py_ssize_t slot = slot_of(t, t.trial, &key)
    cdef bint first = walk.objective == INFINITY, known = t.visited[slot] == key
    if not first and (key == walk.key or known and (t.found[slot] >= bar or t.walker[slot] == walk.number)):
        return FAILED
    if known and t.walker[slot] >= 0:
        walk.number = t.walker[slot]
        return MERGED
    if walk.away:
        t.load(walk.state)
    # A fit on the solver's working set alone is quick, and bounds the objective from above.
    t.fit(t.trial, walk.scans if first else 0, &objective)
    walk.away = not (first or objective < bar)
    if known or 2 * t.n_visited < MEMORY:
        t.visited[slot], t.found[slot] = key, objective
        t.walker[slot] = -1 if walk.away else walk.number
        t.n_visited += not known
    if walk.away:
        return FAILED
    t.current, t.trial = t.trial, t.current
    record(t, walk, objective)
    walk.key, walk.unscanned = key, t.partial and not first
    return TAKEN


cdef void record(TrimmedProblem t, Walk* walk, double objective) noexcept nogil:
    t.save(walk.state)
    walk.objective = objective if objective < 1e308 else 1e308
    walk.merit, walk.converged = t.merit(walk.objective), t.converged


cdef int rescan(TrimmedProblem t, Walk* walk) except -1 nogil:
    """Fit the current subset on all columns; TAKEN if that is better."""
    cdef double objective, before = walk.objective
    if walk.away:
        t.load(walk.state)
    t.fit(t.current, walk.scans, &objective)
    record(t, walk, objective)
    walk.away = walk.unscanned = False
    return TAKEN if objective < before * (1 - PROGRESS) else FAILED


cdef bint walk_down(TrimmedProblem t, Walk* walk, const unsigned char* start, unsigned char* end,
                    double* state, Py_ssize_t steps) except -1 nogil:
    """Descend from `start` to `end` and its `state`; False if the walk merged with an earlier one."""
    cdef Py_ssize_t step, i
    cdef int move
    cdef double before = INFINITY
    cdef bint costed
    for i in range(t.n):
        t.trial[i] = start[i]
    walk.state, walk.objective = state, INFINITY
    walk.converged = walk.away = walk.unscanned = False
    move = attempt(t, walk)
    for step in range(steps):
        if move != TAKEN or t.h == t.n or before - walk.objective < t.least_gain * walk.objective:
            break
        if not t.row_losses(t.losses):
            break
        before = walk.objective
        t.tick(20.0 * t.n)
        costed = walk.refits and t.row_costs(t.costs)
        move = FAILED
        if costed:
            keep_least(t, t.costs, t.trial)
            move = attempt(t, walk)
        if move == FAILED:
            keep_least(t, t.losses, t.trial)
            move = attempt(t, walk)
        if move == FAILED and walk.width:
            move = exchange(t, walk, t.costs if costed else t.losses)
        if move == FAILED and walk.unscanned:
            move = rescan(t, walk)
    if move == TAKEN and walk.unscanned:
        rescan(t, walk)
    pack(t.current, end, t.n)
    return move != MERGED


cdef Py_ssize_t extremes(TrimmedProblem t, Py_ssize_t stratum, const double* costs, bint inside,
                         Py_ssize_t width, Py_ssize_t* out) noexcept nogil:
    """The dearest rows inside the subset, or the cheapest outside, in that order."""
    cdef Py_ssize_t m, row, place, count = 0
    cdef double sign = 1 if inside else -1
    for m in range(t.bounds[stratum], t.bounds[stratum + 1]):
        row = t.members[m]
        if (t.current[row] != 0) != inside:
            continue
        place = count
        count += count < width
        while place and sign * costs[row] > sign * costs[out[place - 1]]:
            if place < width:
                out[place] = out[place - 1]
            place -= 1
        if place < width:
            out[place] = row
    return count


cdef int exchange(TrimmedProblem t, Walk* walk, const double* costs) except -1 nogil:
    """Try to swap one row inside for one outside, the most promising pairs first."""
    cdef Py_ssize_t leaving[MAX_WIDTH]
    cdef Py_ssize_t joining[MAX_WIDTH]
    cdef Py_ssize_t s, n_leaving, n_joining, rank, a, b
    cdef int move
    for s in range(t.n_strata):
        n_leaving = extremes(t, s, costs, True, walk.width, leaving)
        n_joining = extremes(t, s, costs, False, walk.width, joining)
        for rank in range(walk.width):
            for a in range(min(rank + 1, n_leaving)):
                b = rank - a
                if b >= n_joining or costs[joining[b]] > HOPE * costs[leaving[a]]:
                    continue
                memcpy(t.trial, t.current, t.n * sizeof(double))
                t.trial[leaving[a]], t.trial[joining[b]] = 0, 1
                move = attempt(t, walk)
                if move != FAILED:
                    return move
    return FAILED
