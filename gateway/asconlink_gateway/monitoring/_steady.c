/* What a node that runs steadily adds to its totals between two statuses, and what is stored of its process.
 *
 * These are short cuts through `Process`, `steady_usage` and `Totals.plus`, and give the same results. They read the
 * statuses as they came, since the last one's objects have long left the processor's cache. Whatever is out of the
 * ordinary, such as a count that falls or a second suite, they leave to Python.
 */
#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "../link/_fast_decode_cbor.h"

enum { STATUS = 1, HISTOGRAM_SIZE = 16, DEEPEST = 3, KEYS = 32, LONGEST_UPTIME_S = INT32_MAX };
enum { PROCESS, COUNTER, SESSION_AGE_MS, INTERVAL_MS, STOPPING, UPTIME_S = 6, CPU_US, MEMORY_BYTES, ROUND_TRIPS };
enum { HELD_US = 10, OUTBOX, DROPPED, DAMAGED_OUTBOXES, GAPS = 15, SENT_BYTES = 23, RECEIVED_BYTES, SEND_EVERY_MS };
enum { WARM_UPTIME_S = 2, WARM_SESSION_MS = 500, CATCHING_UP = 100, ROUNDING_MS = 1500 }; /* of steady.py */
enum { MEMORY_S = 4 * 86400 };                                                            /* of data_use.py */
enum { COUNTS = 5, USAGE_SIZE = 3 + HISTOGRAM_SIZE, BYTES_SIZE = 4 };
enum { LONGEST_NUMBER = 20, LONGEST_SUITE = 64, LONGEST_JSON = 1024 }; /* of 29 numbers, a suite and 200 letters */

#define BIT(key) ((uint32_t)1 << (key))

typedef struct {
    uint32_t counted, set, cleared; /* a bit for each key: that has a count or the histogram, true, and false */
    uint64_t at[KEYS], histogram[HISTOGRAM_SIZE];
} status;

static bool take_count(span *in, uint64_t *count)
{
    return take(in, UNSIGNED, count) && *count <= INT64_MAX;
}

static bool skip(span *in, int depth)
{
    uint64_t items;
    span text;
    if (is_next(in, TEXT))
        return take_string(in, TEXT, &text);
    if (take(in, UNSIGNED, &items) || take(in, NEGATIVE, &items))
        return true;
    bool is_map = is_next(in, MAP);
    if (!depth || !take(in, is_map ? MAP : ARRAY, &items))
        return false;
    for (; items; items--)
        if (!skip(in, depth - 1) || (is_map && !skip(in, depth - 1)))
            return false;
    return true;
}

static bool take_histogram(span *in, span suite, uint64_t *histogram)
{
    span name;
    bool is_whole = take_exactly(in, MAP, 1) && take_string(in, TEXT, &name) && are_equal(name, suite) &&
                    take_exactly(in, ARRAY, HISTOGRAM_SIZE);
    for (int at = 0; is_whole && at < HISTOGRAM_SIZE; at++)
        is_whole = take_count(in, &histogram[at]);
    return is_whole;
}

static bool take_status(span in, span suite, status *out)
{
    uint64_t pairs, key, least_key = 0;
    bool is_whole = take_exactly(&in, ARRAY, 2) && take_exactly(&in, UNSIGNED, STATUS) && take(&in, MAP, &pairs);
    for (*out = (status){0}; is_whole && pairs; pairs--, least_key = key + 1) {
        if (!take_count(&in, &key) || key < least_key)
            return false;
        if (key >= KEYS) {
            is_whole = take_byte(&in, CBOR_TRUE) || take_byte(&in, CBOR_FALSE) || skip(&in, DEEPEST);
        } else if (key == ROUND_TRIPS || is_next(&in, UNSIGNED)) {
            is_whole = key == ROUND_TRIPS ? take_histogram(&in, suite, out->histogram) : take_count(&in, &out->at[key]);
            out->counted |= BIT(key);
        } else if (take_byte(&in, CBOR_TRUE)) {
            out->set |= BIT(key);
        } else if (take_byte(&in, CBOR_FALSE)) {
            out->cleared |= BIT(key);
        } else {
            is_whole = skip(&in, DEEPEST);
        }
    }
    return is_whole && out->at[UPTIME_S] < LONGEST_UPTIME_S;
}

static bool has(const status *one, uint32_t keys)
{
    return (one->counted & keys) == keys;
}

/* The next of one process, with the same fields and the same rhythm. */
static bool follows(const status *old, const status *new)
{
    return old->counted == new->counted && old->set == new->set && old->cleared == new->cleared &&
           old->at[PROCESS] == new->at[PROCESS] && old->at[COUNTER] < new->at[COUNTER] &&
           old->at[INTERVAL_MS] == new->at[INTERVAL_MS] && old->at[SEND_EVERY_MS] == new->at[SEND_EVERY_MS];
}

/* Whether the time between them counts as usage. The uptimes must be below LONGEST_UPTIME_S. */
static bool is_steady(const status *old, const status *new)
{
    int64_t ms = (int64_t)new->at[SESSION_AGE_MS] - (int64_t)old->at[SESSION_AGE_MS];
    int64_t ran_ms = ((int64_t)new->at[UPTIME_S] - (int64_t)old->at[UPTIME_S]) * 1000;
    return has(new, BIT(UPTIME_S) | BIT(CPU_US) | BIT(MEMORY_BYTES)) && ms > 0 && ms > ran_ms - ROUNDING_MS &&
           ms < ran_ms + ROUNDING_MS && old->at[UPTIME_S] >= WARM_UPTIME_S &&
           old->at[SESSION_AGE_MS] >= WARM_SESSION_MS && !(new->set & BIT(STOPPING)) &&
           old->at[OUTBOX] <= CATCHING_UP && new->at[OUTBOX] <= CATCHING_UP;
}

/* These give false if a count has fallen, or a total would overflow. */

static bool add_increase(uint64_t *total, uint64_t old, uint64_t new)
{
    return new >= old && !__builtin_add_overflow(*total, new - old, total);
}

static bool add_histogram(uint64_t *totals, const status *old, const status *new)
{
    for (int at = 0; at < HISTOGRAM_SIZE; at++)
        if (!add_increase(&totals[at], old->histogram[at], new->histogram[at]))
            return false;
    return true;
}

static bool add_counts(uint64_t *totals, const status *old, const status *new)
{
    static const int keys[COUNTS] = {CPU_US, HELD_US, DROPPED, DAMAGED_OUTBOXES, GAPS};
    for (int at = 0; at < COUNTS; at++)
        if (!add_increase(&totals[at], old->at[keys[at]], new->at[keys[at]]))
            return false;
    return true;
}

static bool add_usage(uint64_t *usage, const status *old, const status *new)
{
    uint64_t ms = new->at[SESSION_AGE_MS] - old->at[SESSION_AGE_MS], memory;
    return !__builtin_mul_overflow(new->at[MEMORY_BYTES] >> 10, ms, &memory) && add_increase(&usage[0], 0, ms) &&
           add_increase(&usage[1], old->at[CPU_US], new->at[CPU_US]) && add_increase(&usage[2], 0, memory) &&
           add_histogram(&usage[3], old, new);
}

static bool add_use(uint64_t *use, const status *old, const status *new)
{
    for (int way = 0; way < 2; way++) {
        uint64_t before = old->at[SENT_BYTES + way], after = new->at[SENT_BYTES + way];
        if (!add_increase(&use[way], before, after) || !add_increase(&use[2], before, after))
            return false;
    }
    return add_increase(&use[3], old->at[UPTIME_S], new->at[UPTIME_S]) && use[3] <= MEMORY_S;
}

/* NULL if the totals have no such part. */
static uint64_t *part(const Py_buffer *totals, Py_ssize_t start, Py_ssize_t size)
{
    return start >= 0 && start <= totals->len / (Py_ssize_t)sizeof(uint64_t) - size ? (uint64_t *)totals->buf + start : NULL;
}

static span span_of(const char *bytes, Py_ssize_t size)
{
    return (span){(const uint8_t *)bytes, (const uint8_t *)bytes + size};
}

static PyObject *add_steadily(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Py_buffer totals;
    const char *name, *before, *after;
    Py_ssize_t name_size, before_size, after_size, starts[3];
    if (!PyArg_ParseTuple(arguments, "w*(nnn)s#y#y#", &totals, &starts[0], &starts[1], &starts[2], &name, &name_size,
                          &before, &before_size, &after, &after_size))
        return NULL;
    uint64_t *counts = part(&totals, 0, COUNTS), *histogram = part(&totals, starts[0], HISTOGRAM_SIZE);
    uint64_t *usage = part(&totals, starts[1], USAGE_SIZE), *use = part(&totals, starts[2], BYTES_SIZE);
    span suite = span_of(name, name_size);
    status old, new;
    bool worked = totals.itemsize == sizeof(uint64_t) && take_status(span_of(before, before_size), suite, &old) &&
                  take_status(span_of(after, after_size), suite, &new) && follows(&old, &new) && counts &&
                  add_counts(counts, &old, &new);
    if (worked && has(&new, BIT(ROUND_TRIPS)))
        worked = histogram && add_histogram(histogram, &old, &new);
    if (worked && is_steady(&old, &new))
        worked = usage && add_usage(usage, &old, &new);
    if (worked && has(&new, BIT(SENT_BYTES) | BIT(RECEIVED_BYTES)))
        worked = use && add_use(use, &old, &new);
    PyBuffer_Release(&totals);
    return PyBool_FromLong(worked);
}

static char *put_text(char *out, const char *text)
{
    return (char *)memcpy(out, text, strlen(text)) + strlen(text);
}

static char *put_number(char *out, const char *before, uint64_t number, unsigned base)
{
    char digits[LONGEST_NUMBER], *start = digits + LONGEST_NUMBER;
    do
        *--start = "0123456789abcdef"[base == 16 ? number % 16 : number % 10];
    while ((number = base == 16 ? number / 16 : number / 10));
    for (out = put_text(out, before); start < digits + LONGEST_NUMBER;)
        *out++ = *start++;
    return out;
}

static char *put_array(char *out, const char *before, const uint64_t *numbers, int count)
{
    out = put_text(out, before);
    for (int at = 0; at < count; at++)
        out = put_number(out, at ? "," : "[", numbers[at], 10);
    return put_text(out, "]");
}

static PyObject *process_json(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *report, *suite;
    Py_ssize_t size;
    long long times[3];
    status one;
    if (!PyArg_ParseTuple(arguments, "y#s(LLL)", &report, &size, &suite, &times[0], &times[1], &times[2])) {
        if (!PyErr_ExceptionMatches(PyExc_OverflowError)) /* as for a span from a garbled store */
            return NULL;
        PyErr_Clear();
        Py_RETURN_NONE;
    }
    span name = span_of(suite, (Py_ssize_t)strlen(suite));
    if (size_of(name) > LONGEST_SUITE || (times[0] | times[1] | times[2]) < 0 ||
        !take_status(span_of(report, size), name, &one))
        Py_RETURN_NONE;
    char text[LONGEST_JSON], *out = put_number(text, "\"", one.at[PROCESS], 16);
    out = put_number(out, "\":{\"counter\":", one.at[COUNTER], 10);
    out = put_number(out, ",\"cpu_us\":", one.at[CPU_US], 10);
    out = put_number(out, ",\"held_us\":", one.at[HELD_US], 10);
    out = put_number(out, ",\"dropped\":", one.at[DROPPED], 10);
    out = put_number(out, ",\"damaged_outboxes\":", one.at[DAMAGED_OUTBOXES], 10);
    out = put_number(out, ",\"gaps\":", one.at[GAPS], 10);
    out = put_text(out, ",\"round_trips\":{");
    if (has(&one, BIT(ROUND_TRIPS)))
        out = put_array(put_text(put_text(out, "\""), suite), "\":", one.histogram, HISTOGRAM_SIZE);
    out = put_text(out, "}");
    uint64_t counted[] = {one.at[SENT_BYTES], one.at[RECEIVED_BYTES], one.at[UPTIME_S]};
    if (has(&one, BIT(SENT_BYTES) | BIT(RECEIVED_BYTES)))
        out = put_array(out, ",\"counted\":", counted, 3);
    if (one.at[SEND_EVERY_MS])
        out = put_text(out, ",\"gathers\":true");
    out = put_array(out, ",\"span\":", (uint64_t[]){(uint64_t)times[0], (uint64_t)times[1], (uint64_t)times[2]}, 3);
    return PyUnicode_FromStringAndSize(text, put_text(out, "}") - text);
}

static PyMethodDef functions[] = {
    {"add_steadily", add_steadily, METH_VARARGS, NULL},
    {"process_json", process_json, METH_VARARGS, NULL},
    {0},
};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_steady", .m_methods = functions};

PyMODINIT_FUNC PyInit__steady(void)
{
    return PyModuleDef_Init(&module);
}
