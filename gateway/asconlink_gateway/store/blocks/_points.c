/* Two short cuts for a stream that gains a few readings, where making objects would cost more than storing them does.
 *
 * _points.pyi says what each does, and the tests hold each to the long way in Python.
 */
#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "../../link/_fast_decode_cbor.h"

enum { CELL = 8, LONGEST_HEAD = 3, MOST_BYTES = UINT16_MAX, CHECKSUM_SIZE = 4, PARTS = 3 };

static int64_t integer_at(const uint8_t *cell)
{
    int64_t value;
    return memcpy(&value, cell, CELL), value;
}

static double float_at(const uint8_t *cell)
{
    double value;
    return memcpy(&value, cell, CELL), value;
}

static uint8_t *put_head(uint8_t *out, int major, size_t argument)
{
    *out++ = (uint8_t)((size_t)major << 5 | (argument < 24 ? argument : argument < 256 ? 24 : 25));
    if (argument >= 256)
        *out++ = (uint8_t)(argument >> 8);
    if (argument >= 24)
        *out++ = (uint8_t)argument;
    return out;
}

static uint8_t *put(uint8_t *out, const void *bytes, size_t size)
{
    return (uint8_t *)memcpy(out, bytes, size) + size;
}

/* Writes the cells that are stored and then those of an array, as one string. NULL unless that has `size` bytes. */
static uint8_t *put_joined(uint8_t *out, span stored, PyObject *array, size_t size)
{
    Py_buffer cells;
    if (PyObject_GetBuffer(array, &cells, PyBUF_SIMPLE))
        return NULL;
    out = put(put_head(out, BYTES, size_of(stored) + size), stored.at, size_of(stored));
    out = (size_t)cells.len == size ? put(out, cells.buf, size) : NULL;
    PyBuffer_Release(&cells);
    return out;
}

/* NULL unless the same columns are stored, each `old` bytes long and so not compressed, or else nothing is. */
static uint8_t *put_columns(uint8_t *out, const uint8_t *end, span in, PyObject *columns, size_t old, size_t new)
{
    PyObject *key, *column;
    Py_ssize_t position = 0, length;
    size_t count = (size_t)PyDict_Size(columns);
    if (count > MOST_BYTES || (old && !take_exactly(&in, MAP, count)))
        return NULL;
    for (out = put_head(out, MAP, count); PyDict_Next(columns, &position, &key, &column);) {
        const uint8_t *letters = (const uint8_t *)PyUnicode_AsUTF8AndSize(key, &length);
        span name, cells = {in.at, in.at};
        if (!letters || (size_t)(end - out) < 2 * LONGEST_HEAD + (size_t)length + old + new)
            return NULL;
        if (old && !(take_string(&in, TEXT, &name) && are_equal(name, (span){letters, letters + length}) &&
                     take_string(&in, BYTES, &cells) && size_of(cells) == old))
            return NULL;
        out = put_joined(put(put_head(out, TEXT, (size_t)length), letters, (size_t)length), cells, column, new);
        if (!out || isnan(float_at(out - old - new) + float_at(out - CELL))) /* it may be worth compressing */
            return NULL;
    }
    return out;
}

static PyObject *appended(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const uint8_t *stored;
    Py_ssize_t size, most, count;
    PyObject *times, *row_ids, *columns;
    if (!PyArg_ParseTuple(arguments, "y#(OOO!)n", &stored, &size, &times, &row_ids, &PyDict_Type, &columns, &most) ||
        (count = PyObject_Size(times)) < 0)
        return NULL;
    span in = {stored + Py_MIN(size, CHECKSUM_SIZE), stored + size}, old_times, old_ids;
    if (!take_exactly(&in, ARRAY, PARTS) || !take_string(&in, BYTES, &old_times) || !take_string(&in, BYTES, &old_ids))
        Py_RETURN_NONE;
    size_t old = size_of(old_times), new = (size_t)count * CELL;
    if (!new || old % CELL || size_of(old_ids) != old || old + new >= (size_t)most * CELL || old + new > MOST_BYTES / 4)
        Py_RETURN_NONE;
    uint8_t body[MOST_BYTES], *out = put_joined(put_head(body, ARRAY, PARTS), old_times, times, new);
    /* Of two at one instant, the row ids decide. That is left to the long way. */
    bool follows = out && (!old || integer_at(out - new - CELL) < integer_at(out - new));
    out = follows ? put_joined(out, old_ids, row_ids, new) : NULL;
    out = out ? put_columns(out, body + sizeof body, in, columns, old, new) : NULL;
    if (!out)
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    return PyBytes_FromStringAndSize((const char *)body, out - body);
}

typedef struct {
    const uint8_t *start;
    Py_ssize_t count, row_size;
} table;

static const uint8_t *cell_at(table rows, Py_ssize_t row, Py_ssize_t column)
{
    return rows.start + row * rows.row_size + column * CELL;
}

/* `one` is an array with one item, of the type that is wanted. */
static PyObject *column_of(table rows, Py_ssize_t column, PyObject *one)
{
    Py_buffer cells;
    PyObject *array = PySequence_Repeat(one, rows.count);
    if (!array || PyObject_GetBuffer(array, &cells, PyBUF_WRITABLE)) {
        Py_XDECREF(array);
        return NULL;
    }
    for (Py_ssize_t row = 0; row < rows.count && row < cells.len / CELL; row++)
        memcpy((char *)cells.buf + row * CELL, cell_at(rows, row, column), CELL);
    PyBuffer_Release(&cells);
    return array;
}

/* False if some of the column's values are absent or out of range, though not all are absent. */
static bool add_column(PyObject *columns, table rows, Py_ssize_t column, PyObject *range, PyObject *one)
{
    PyObject *name;
    double low, high;
    Py_ssize_t absent = 0, possible = 0;
    if (!PyArg_Parse(range, "(Odd)", &name, &low, &high))
        return false;
    for (Py_ssize_t row = 0; row < rows.count; row++) {
        double value = float_at(cell_at(rows, row, column));
        absent += isnan(value) != 0, possible += low <= value && value <= high;
    }
    if (possible < rows.count)
        return absent == rows.count;
    PyObject *array = column_of(rows, column, one);
    bool worked = array && !PyDict_SetItem(columns, name, array);
    Py_XDECREF(array);
    return worked;
}

static PyObject *plain_columns(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *integer, *real, *packed, *ranges;
    if (!PyArg_ParseTuple(arguments, "OOYO!", &integer, &real, &packed, &PyTuple_Type, &ranges))
        return NULL;
    Py_ssize_t width = 2 + PyTuple_Size(ranges);
    table rows = {(const uint8_t *)PyByteArray_AsString(packed), PyByteArray_Size(packed) / CELL / width, width * CELL};
    bool is_plain = rows.count;
    for (Py_ssize_t row = 1; is_plain && row < rows.count; row++)
        is_plain = integer_at(cell_at(rows, row - 1, 1)) <= integer_at(cell_at(rows, row, 1));
    PyObject *columns = is_plain ? PyDict_New() : NULL;
    for (Py_ssize_t column = 2; columns && column < width; column++)
        if (!add_column(columns, rows, column, PyTuple_GetItem(ranges, column - 2), real))
            Py_CLEAR(columns);
    if (!columns)
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    PyObject *times = column_of(rows, 1, integer), *row_ids = times ? column_of(rows, 0, integer) : NULL;
    return Py_BuildValue("NNN", times, row_ids, columns);
}

static PyMethodDef functions[] = {
    {"appended", appended, METH_VARARGS, NULL},
    {"plain_columns", plain_columns, METH_VARARGS, NULL},
    {0},
};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_points", .m_methods = functions};

PyMODINIT_FUNC PyInit__points(void)
{
    return PyModuleDef_Init(&module);
}
