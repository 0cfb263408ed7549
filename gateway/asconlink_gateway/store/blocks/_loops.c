/* The loops that touch every value on its way into the store. In Python they cost as much as storing it does.
 *
 * _loops.pyi says what each does, and the tests hold each to the same loop in Python.
 */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { CELL = 8 };

#include "_loops_rows.h"
#include "_loops_shapes.h"

static PyObject *figures(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Py_buffer column;
    Py_ssize_t start, end, count = 0, low_at = 0, high_at = 0, first_at = 0, last_at = 0;
    if (!PyArg_ParseTuple(arguments, "y*nn", &column, &start, &end))
        return NULL;
    double low = 0, high = 0, sum = 0, value;
    for (Py_ssize_t at = start < 0 ? 0 : start; at < end && at < column.len / CELL; at++) {
        memcpy(&value, (const char *)column.buf + at * CELL, CELL);
        if (isnan(value))
            continue;
        if (!count++)
            low = high = value, low_at = high_at = first_at = at;
        if (value < low)
            low = value, low_at = at;
        if (value > high)
            high = value, high_at = at;
        sum += value;
        last_at = at;
    }
    PyBuffer_Release(&column);
    return Py_BuildValue("ndddnnnn", count, low, high, sum, low_at, high_at, first_at, last_at);
}

static PyObject *extent(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Py_buffer column;
    if (!PyArg_ParseTuple(arguments, "y*", &column))
        return NULL;
    int64_t low = INT64_MAX, high = INT64_MIN, value;
    bool ascends = true;
    for (Py_ssize_t at = 0; at < column.len / CELL; at++) {
        memcpy(&value, (const char *)column.buf + at * CELL, CELL);
        ascends &= value >= high;
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    PyBuffer_Release(&column);
    return Py_BuildValue("LLO", (long long)low, (long long)high, ascends ? Py_True : Py_False);
}

/* Where one number of a shape goes. */
typedef struct {
    Py_ssize_t position;
    char *column;
} Place;

/* From a list of pairs, whose columns must stay as they are while the places are in use. */
static Place *places_of(PyObject *pairs, Py_ssize_t numbers, Py_ssize_t texts)
{
    Py_ssize_t count = PyList_Size(pairs);
    Place *places = count < 0 ? NULL : PyMem_Calloc((size_t)count + 1, sizeof *places); /* the last has no column */
    for (Py_ssize_t at = 0; places && at < count; at++) {
        Py_buffer cells;
        if (PyArg_ParseTuple(PyList_GetItem(pairs, at), "nw*", &places[at].position, &cells)) {
            if ((size_t)places[at].position < (size_t)numbers && cells.len / CELL >= texts)
                places[at].column = cells.buf;
            PyBuffer_Release(&cells);
        }
        if (!places[at].column)
            PyMem_Free(places), places = NULL;
    }
    return places;
}

static bool has_shape(const Split *split, PyObject *shape)
{
    return shape && PyBytes_Size(shape) == split->size &&
           !memcmp(PyBytes_AsString(shape), split->shape, (size_t)split->size);
}

static PyObject *spread_numbers(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *texts, *places_by_shape, *shape = NULL, *pairs = NULL;
    Place *places = NULL;
    Py_ssize_t index, size, room = 0;
    int form;
    if (!PyArg_ParseTuple(arguments, "O!niO", &PyList_Type, &texts, &index, &form, &places_by_shape))
        return NULL;
    Split split = {0};
    for (; index >= 0 && index < PyList_Size(texts); index++) {
        PyObject *cell = PyList_GetItem(texts, index);
        if (cell == Py_None)
            continue;
        const char *text = PyUnicode_CheckExact(cell) ? PyUnicode_AsUTF8AndSize(cell, &size) : NULL;
        if (!text)
            break;
        if (size >= room) {
            PyMem_Free(split.numbers);
            if (!(split.numbers = PyMem_Calloc((size_t)(room = size + 256), CELL + 2))) {
                PyErr_NoMemory();
                break;
            }
            split.shape = (char *)(split.numbers + room), split.payload = split.shape + room;
        }
        int outcome = split_text(&split, form, text, size);
        if (outcome == NO_NUMBERS)
            continue;
        if (outcome == SHAPED && !has_shape(&split, shape)) {
            Py_XDECREF(shape);
            Py_XDECREF(pairs);
            PyMem_Free(places);
            shape = PyBytes_FromStringAndSize(split.shape, split.size);
            pairs = shape ? PyObject_GetItem(places_by_shape, shape) : NULL;
            places = pairs && pairs != Py_None ? places_of(pairs, split.count, PyList_Size(texts)) : NULL;
        }
        if (outcome == UNUSUAL || !places)
            break;
        for (const Place *place = places; place->column; place++)
            memcpy(place->column + index * CELL, &split.numbers[place->position], CELL);
    }
    PyMem_Free(split.numbers);
    PyMem_Free(places);
    Py_XDECREF(shape);
    Py_XDECREF(pairs);
    return PyErr_Occurred() ? NULL : PyLong_FromSsize_t(index);
}

static PyMethodDef functions[] = {
    {"figures", figures, METH_VARARGS, NULL},
    {"extent", extent, METH_VARARGS, NULL},
    {"pack_rows", pack_rows, METH_VARARGS, NULL},
    {"spread_numbers", spread_numbers, METH_VARARGS, NULL},
    {"group_rows", group_rows, METH_VARARGS, NULL},
    {"cells_to_bind", cells_to_bind, METH_VARARGS, NULL},
    {0},
};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_loops", .m_methods = functions};

PyMODINIT_FUNC PyInit__loops(void)
{
    return PyModuleDef_Init(&module);
}
