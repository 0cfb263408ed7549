/* The loops over a batch of rows. A batch is larger than the processor's cache, so each fetches some rows ahead. */

enum { NODE = 0, ID = 1, KIND = 2, TIME = 3, RECEIVED = 4, SOURCE = 6, SENSOR = 7, TEXTS = 2 }; /* it ends in its texts */
enum { MOST_VALUES = 16, MOST_COLUMNS = 64, MOST_ROWS = 64, MOST_KEY_CELLS = 4, LONGEST_DATA = 40000 };
enum { AHEAD = 6, CACHE_LINE = 64, ROW_BYTES = 256, MEMOS = 64 };

/* Borrowed. NULL unless it is a tuple with room for a heading and its texts. */
static PyObject *row_at(PyObject *rows, Py_ssize_t at, Py_ssize_t count)
{
    if (at + AHEAD < count) {
        const char *later = (const char *)PyList_GetItem(rows, at + AHEAD);
        for (int offset = 0; offset < ROW_BYTES; offset += CACHE_LINE)
            __builtin_prefetch(later + offset);
    }
    PyObject *row = PyList_GetItem(rows, at);
    return row && PyTuple_CheckExact(row) && Py_SIZE(row) > SENSOR + TEXTS ? row : NULL;
}

static PyObject *no_row(void)
{
    return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_ValueError, "a row must be a tuple with a cell for each column");
}

/* What a defaultdict has under some cells of a row. Its objects are borrowed. */
typedef struct {
    PyObject *key[MOST_KEY_CELLS], *value;
    Py_ssize_t first, count; /* for `pack_rows`: the cells that it packs, or -1 until it has looked them up */
} Memo;

/* Rows that arrive together mostly share the very same strings, which spares a lookup. */
static Memo *look_up(Memo memos[MEMOS], PyObject *dict, PyObject *row, const char *columns, Py_ssize_t count)
{
    Memo found = {.first = -1};
    uintptr_t hash = 0;
    for (Py_ssize_t at = 0; at < count; at++)
        if (!(found.key[at] = PyTuple_GetItem(row, columns[at])))
            return NULL;
        else
            hash = 31 * hash + ((uintptr_t)found.key[at] >> 4);
    Memo *memo = &memos[hash % MEMOS];
    if (memo->value && !memcmp(memo->key, found.key, sizeof found.key))
        return memo;
    PyObject *key = PyTuple_Pack(count, found.key[0], found.key[1], found.key[2], found.key[3]);
    PyObject *value = key ? PyObject_GetItem(dict, key) : NULL;
    found.value = value ? PyDict_GetItemWithError(dict, key) : NULL;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return found.value ? (*memo = found, memo) : NULL;
}

static PyObject *group_rows(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *groups, *rows;
    const char *columns;
    Py_ssize_t width;
    if (!PyArg_ParseTuple(arguments, "O!O!y#", &PyDict_Type, &groups, &PyList_Type, &rows, &columns, &width))
        return NULL;
    if (width > MOST_KEY_CELLS)
        return PyErr_Format(PyExc_ValueError, "too many columns to group by");
    Memo memos[MEMOS] = {0};
    for (Py_ssize_t at = 0, count = PyList_Size(rows); at < count; at++) {
        PyObject *row = row_at(rows, at, count);
        Memo *group = row ? look_up(memos, groups, row, columns, width) : NULL;
        if (!group || PyList_Append(group->value, row))
            return no_row();
    }
    Py_RETURN_NONE;
}

static bool append(const Memo *stream, PyObject *row, int64_t row_id)
{
    int overflow;
    struct {
        int64_t row_id, time;
        double values[MOST_VALUES];
    } record;
    record.row_id = row_id;
    PyObject *time = PyTuple_GetItem(row, TIME);
    time = PyLong_CheckExact(time) ? time : PyTuple_GetItem(row, RECEIVED);
    if (!PyLong_CheckExact(time) || !PyByteArray_CheckExact(stream->value))
        return false;
    record.time = PyLong_AsLongLongAndOverflow(time, &overflow);
    for (Py_ssize_t at = 0; at < stream->count; at++) {
        PyObject *cell = PyTuple_GetItem(row, stream->first + at);
        if (!cell || !PyFloat_CheckExact(cell))
            return false;
        record.values[at] = PyFloat_AsDouble(cell);
    }
    Py_ssize_t length = PyByteArray_Size(stream->value), size = (2 + stream->count) * CELL;
    if (overflow || PyByteArray_Resize(stream->value, length + size))
        return false;
    memcpy(PyByteArray_AsString(stream->value) + length, &record, (size_t)size);
    return true;
}

/* NULL for a row of another kind. */
static const Memo *stream_of(Memo memos[MEMOS], PyObject *row, PyObject *packed, PyObject *cells_of_kinds)
{
    static const char name[] = {NODE, KIND, SOURCE, SENSOR};
    Memo *stream = look_up(memos, packed, row, name, sizeof name);
    if (stream && stream->first < 0) {
        PyObject *cells = PyDict_GetItemWithError(cells_of_kinds, PyTuple_GetItem(row, KIND));
        if (!cells || !PyArg_ParseTuple(cells, "nn", &stream->first, &stream->count))
            return NULL;
    }
    return stream && (size_t)stream->count <= MOST_VALUES ? stream : NULL;
}

/* Borrowed, and chosen as intake.py's `fetch` chooses it. */
static PyObject *text_of(PyObject *row)
{
    PyObject *data = PyTuple_GetItem(row, Py_SIZE(row) - 2), *more = PyTuple_GetItem(row, Py_SIZE(row) - 1);
    if (PyUnicode_CheckExact(data) && PyUnicode_GetLength(data) < LONGEST_DATA)
        return data;
    return PyUnicode_CheckExact(more) ? more : Py_None;
}

static PyObject *pack_rows(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *packed, *texts, *rows, *cells;
    long long row_id, letters = 0;
    PyTypeObject *dict = &PyDict_Type, *list = &PyList_Type;
    if (!PyArg_ParseTuple(arguments, "O!O!O!LO!", dict, &packed, list, &texts, list, &rows, &row_id, dict, &cells))
        return NULL;
    Memo memos[MEMOS] = {0};
    for (Py_ssize_t at = 0, count = PyList_Size(rows); at < count; at++) {
        PyObject *row = row_at(rows, at, count), *text;
        const Memo *stream = row ? stream_of(memos, row, packed, cells) : NULL;
        if (!stream || !append(stream, row, row_id + at) || PyList_Append(texts, text = text_of(row)))
            return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
        letters += text == Py_None ? 0 : PyUnicode_GetLength(text);
    }
    return PyLong_FromLongLong(letters);
}

static PyObject *cells_to_bind(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *rows, *absent, *table[MOST_ROWS][MOST_COLUMNS];
    Py_ssize_t start, size, width = 0;
    if (!PyArg_ParseTuple(arguments, "O!nnO", &PyList_Type, &rows, &start, &size, &absent))
        return NULL;
    if (size < 1 || size > MOST_ROWS)
        return PyErr_Format(PyExc_ValueError, "too many rows for one statement, or none");
    bool varies[MOST_COLUMNS] = {[ID] = true};
    for (Py_ssize_t at = 0, count = PyList_Size(rows); at < size; at++) {
        PyObject *row = row_at(rows, start + at, count);
        if (!row || Py_SIZE(row) > MOST_COLUMNS || (at && Py_SIZE(row) != width))
            return no_row();
        width = Py_SIZE(row);
        for (Py_ssize_t column = 0; column < width; column++) {
            table[at][column] = PyTuple_GetItem(row, column);
            varies[column] |= table[at][column] != table[0][column];
        }
    }
    uint8_t columns[2][MOST_COLUMNS];
    Py_ssize_t counts[2] = {0}, next = 0;
    for (Py_ssize_t column = 0; column < width; column++)
        if (varies[column] || table[0][column] != absent)
            columns[varies[column]][counts[varies[column]]++] = (uint8_t)column;
    PyObject *cells = PyTuple_New(counts[0] + size * counts[1]);
    for (Py_ssize_t at = -1; cells && at < size; at++) /* -1 is for the constant ones */
        for (Py_ssize_t column = 0; column < counts[at >= 0]; column++)
            PyTuple_SetItem(cells, next++, Py_NewRef(table[at < 0 ? 0 : at][columns[at >= 0][column]]));
    return Py_BuildValue("(y#y#)N", columns[0], counts[0], columns[1], counts[1], cells);
}
