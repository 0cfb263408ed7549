/* The gateway's hot loop: a plaintext of nothing but weather and location readings, into rows of the store.
 *
 * It is a short cut through `unpack` and `decode_row`, and gives the same rows. On anything else it
 * gives None and leaves the verdict to them. Names, labels, scales and limits come from Python's `form`.
 */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include <stdbool.h>
#include <stdint.h>

enum { UNSIGNED = 0, NEGATIVE = 1, TEXT = 3, ARRAY = 4, MAP = 5 }; /* CBOR's major types */
enum { CBOR_NULL = 0xf6, END_MARK = 0x80, READING = 0 };
enum { NODE = 0, ID = 1, TIME = 3, RECEIVED = 4 };                 /* columns of a row */
enum { BLANK, FIRST_COLUMN, FIELDS, REQUIRED };                    /* parts of a form */
enum { SCALE, LOW, HIGH };                                         /* parts of a field */

#define VALUE_LIMIT (INT64_C(1) << 40)
/* Within the years 1 to 9999 either side of 1970. The rare time outside takes the long way. */
#define TIME_LIMIT (INT64_C(1) << 45)

typedef struct {
    const uint8_t *at, *end;
} cursor;

typedef struct {
    PyObject *form, *node, *received;
} context;

/* Takes the head of an item if it has this major type and a definite argument. */
static bool take(cursor *in, int major, uint64_t *argument)
{
    if (in->at == in->end || *in->at >> 5 != major || (*in->at & 31) > 27)
        return false;
    int info = *in->at & 31, size = info < 24 ? 0 : 1 << (info - 24);
    if (in->end - in->at <= size)
        return false;
    *argument = size ? 0 : (uint64_t)info;
    for (in->at++; size--; in->at++)
        *argument = *argument << 8 | *in->at;
    return true;
}

static bool take_exactly(cursor *in, int major, uint64_t wanted)
{
    uint64_t argument;
    return take(in, major, &argument) && argument == wanted;
}

static bool take_null(cursor *in)
{
    bool is_null = in->at < in->end && *in->at == CBOR_NULL;
    in->at += is_null;
    return is_null;
}

/* An integer strictly between -limit and limit. */
static bool take_integer(cursor *in, int64_t limit, int64_t *value)
{
    uint64_t argument;
    bool negative = take(in, NEGATIVE, &argument);
    if (!(negative || take(in, UNSIGNED, &argument)) || argument >= (uint64_t)(limit - negative))
        return false;
    *value = negative ? -1 - (int64_t)argument : (int64_t)argument;
    return true;
}

/* A number, a text or None, as a new reference. */
static PyObject *take_label(cursor *in)
{
    uint64_t argument;
    if (take(in, UNSIGNED, &argument))
        return PyLong_FromUnsignedLongLong(argument);
    if (take_null(in))
        return Py_NewRef(Py_None);
    if (!take(in, TEXT, &argument) || argument > (uint64_t)(in->end - in->at))
        return NULL;
    in->at += argument;
    return PyUnicode_DecodeUTF8((const char *)in->at - argument, (Py_ssize_t)argument, NULL);
}

/* The clock, and then the start of the content: kind, source and sensor. */
static PyObject *take_form(cursor *in, PyObject *form)
{
    PyObject *clock = take_label(in), *kind = NULL, *source = NULL, *sensor = NULL, *found = NULL;
    if (clock && take_exactly(in, ARRAY, 4) && (kind = take_label(in)) && (source = take_label(in)) &&
        (sensor = take_label(in)))
        found = PyObject_CallFunctionObjArgs(form, clock, kind, source, sensor, NULL);
    Py_XDECREF(clock);
    Py_XDECREF(kind);
    Py_XDECREF(source);
    Py_XDECREF(sensor);
    return found;
}

/* Takes over the reference to `value`, which may be NULL after a failure. */
static bool set(PyObject *row, Py_ssize_t column, PyObject *value)
{
    return value && PyList_SetItem(row, column, value) == 0;
}

static int64_t part_of(PyObject *field, Py_ssize_t part)
{
    return PyLong_AsLongLong(PyTuple_GetItem(field, part));
}

static bool take_values(cursor *in, PyObject *form, PyObject *row)
{
    PyObject *fields = PyTuple_GetItem(form, FIELDS);
    Py_ssize_t first_column = PyLong_AsSsize_t(PyTuple_GetItem(form, FIRST_COLUMN));
    uint64_t count, number, missing = PyLong_AsUnsignedLongLong(PyTuple_GetItem(form, REQUIRED));
    int64_t scaled;
    if (!take(in, MAP, &count) || !count)
        return false;
    while (count--) {
        if (!take(in, UNSIGNED, &number) || number >= (uint64_t)PyTuple_Size(fields) || number >= 64 ||
            !take_integer(in, VALUE_LIMIT, &scaled))
            return false;
        PyObject *field = PyTuple_GetItem(fields, (Py_ssize_t)number);
        if (scaled < part_of(field, LOW) || scaled > part_of(field, HIGH))
            return false;
        double scale = (double)part_of(field, SCALE);
        if (!set(row, first_column + (Py_ssize_t)number, PyFloat_FromDouble((double)scaled / scale)))
            return false;
        missing &= ~(UINT64_C(1) << number);
    }
    return !missing;
}

static PyObject *take_row(cursor *in, const context *batch)
{
    uint64_t id;
    int64_t time = 0;
    if (!take_exactly(in, ARRAY, 5) || !take_exactly(in, UNSIGNED, READING) || !take(in, UNSIGNED, &id))
        return NULL;
    bool dated = !take_null(in);
    PyObject *form = !dated || take_integer(in, TIME_LIMIT, &time) ? take_form(in, batch->form) : NULL;
    if (!form)
        return NULL;

    PyObject *row = PyList_GetSlice(PyTuple_GetItem(form, BLANK), 0, PY_SSIZE_T_MAX);
    if (row && !(take_values(in, form, row) && set(row, NODE, Py_NewRef(batch->node)) &&
                 set(row, ID, PyLong_FromLongLong((int64_t)id)) && set(row, RECEIVED, Py_NewRef(batch->received)) &&
                 (!dated || set(row, TIME, PyLong_FromLongLong(time)))))
        Py_CLEAR(row);
    Py_DECREF(form);
    return row;
}

static bool take_end(cursor *in)
{
    uint8_t padding = 0;
    if (in->at == in->end || *in->at++ != END_MARK)
        return false;
    while (in->at < in->end)
        padding |= *in->at++;
    return !padding;
}

static PyObject *take_rows(cursor *in, const context *batch)
{
    uint64_t count;
    PyObject *rows = take(in, ARRAY, &count) && count && count < 1024 ? PyList_New((Py_ssize_t)count) : NULL;
    for (Py_ssize_t at = 0; rows && at < (Py_ssize_t)count; at++)
        if (!set(rows, at, take_row(in, batch)))
            Py_CLEAR(rows);
    if (rows && !take_end(in))
        Py_CLEAR(rows);
    return rows;
}

static PyObject *fast_decode(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    char *plaintext;
    Py_ssize_t size;
    if (count != 4)
        return PyErr_Format(PyExc_TypeError, "fast_decode takes form, node, plaintext and received");
    context batch = {arguments[0], arguments[1], arguments[3]};
    if (PyBytes_AsStringAndSize(arguments[2], &plaintext, &size))
        return NULL;

    cursor in = {(const uint8_t *)plaintext, (const uint8_t *)plaintext + size};
    PyObject *rows = take_rows(&in, &batch);
    if (rows || (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_ValueError)))
        return rows;
    PyErr_Clear(); /* a label that is unreadable, or no UTF-8 */
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {{"fast_decode", (PyCFunction)(void (*)(void))fast_decode, METH_FASTCALL, NULL}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_fast_decode", .m_methods = functions};

PyMODINIT_FUNC PyInit__fast_decode(void)
{
    return PyModuleDef_Init(&module);
}
