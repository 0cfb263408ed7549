/* The gateway's hot loop: a plaintext of nothing but readings, into rows of the store.
 *
 * It is a short cut through `unpack`, `unpack_readings`, `spell_out_extras` and `decode_row`, and gives the same rows.
 * It takes readings as nodes write them. On anything else it gives None, and leaves the verdict to those functions.
 * Sources, fields, scales and ranges come from Python's `form`. The tests hold the limits below to Python's.
 */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "_fast_decode_cbor.h"
#include "_fast_decode_json.h"

enum { END_MARK = 0x80, READING = 0, PIECE = 6, PACKED = 9 };
enum { WEATHER, LOCATION, CUSTOM, MESSAGE };                                 /* kinds */
enum { NODE = 0, ID = 1, TIME = 3, RECEIVED = 4, SENSOR = 7 };               /* columns of a row */
enum { DATA = 2, MORE = 1 };                                                 /* the same, counted from its end */
enum { BLANK, NUMBERS, NAMES };                                              /* parts of a `_Form` */
enum { MAX_LABEL = 64, MAX_CUSTOM = 1024, MAX_TOPIC = 65535, MAX_PAYLOAD = 256 * 1024 }; /* bytes */
enum { MAX_EXTRAS = 500, MAX_NAME = 128, MAX_UNIT = 32 };
enum { MOST_READINGS = 1024, MOST_FIELDS = 64, MOST_EXTRA_KEYS = 1024, MOST_COMPARED = 8 };

#define VALUE_LIMIT (INT64_C(1) << 40)
/* Within the years 1 to 9999 either side of 1970. The rare time outside takes the long way. */
#define TIME_LIMIT (INT64_C(1) << 45)

/* The `numbers` of a `_Form`. */
typedef struct {
    int64_t kind, first_column;
    int64_t columns;   /* so many of the first fields have one */
    uint64_t required; /* a bit for each field's number */
    int64_t field_count;
    struct {
        int64_t scale, low, high;
    } fields[];
} form;

/* What a reading says of its source. */
typedef struct {
    span bytes;
    PyObject *parts, *sensor; /* the `_Form`, and the sensor or NULL */
    const form *form;
    bool has_extras;
} heading;

/* A reading with what a packed one may take from it. */
typedef struct {
    const heading *heading;
    uint64_t id;
    int64_t time, step;
    bool is_dated;
    size_t count;
    uint8_t fields[MOST_FIELDS];
    int64_t values[MOST_FIELDS];
} reading;

/* An extra's name and unit. */
typedef struct {
    span name, unit;
    size_t namesake;         /* the first key of this name */
    const reading *last_use; /* of this name, kept in that key */
} extra_key;

/* The topic of a carried message. */
typedef struct {
    span text;
    PyObject *sensor;
} topic;

/* One plaintext, as far as it has been read. */
typedef struct {
    span in;
    PyObject *form, *sensor_of, *node, *received;
    reading *readings;
    heading *headings;
    extra_key *keys;
    topic topics[MOST_COMPARED];
    size_t heading_count, key_count, topic_count;
    buffer text, units;
} decoder;

/* Takes over the reference to `value`, which may be NULL after a failure. */
static bool set(PyObject *row, Py_ssize_t column, PyObject *value)
{
    return value && PyTuple_SetItem(row, column, value) == 0;
}

static bool set_text(PyObject *row, Py_ssize_t from_the_end, const buffer *text)
{
    return !text->failed &&
           set(row, Py_SIZE(row) - from_the_end, PyUnicode_DecodeUTF8(text->bytes, (Py_ssize_t)text->size, NULL));
}

/* The clock, and then the start of the content: kind, source and sensor. Most readings repeat an earlier one's. */
static const heading *take_heading(decoder *d)
{
    span *in = &d->in, bytes = *in, name, sensor = {0};
    for (size_t back = 1; back <= d->heading_count && back <= MOST_COMPARED; back++) {
        const heading *earlier = &d->headings[d->heading_count - back];
        if (size_of(*in) >= size_of(earlier->bytes) && !memcmp(in->at, earlier->bytes.at, size_of(earlier->bytes))) {
            in->at += size_of(earlier->bytes);
            return earlier;
        }
    }
    uint64_t clock, parts, kind, number;
    if (!take(in, UNSIGNED, &clock) || !take(in, ARRAY, &parts) || parts < 4 || parts > 5 || !take(in, UNSIGNED, &kind))
        return NULL;
    bool is_named = is_next(in, TEXT);
    if (!(is_named ? take_string(in, TEXT, &name) : take(in, UNSIGNED, &number)) ||
        !(take_byte(in, CBOR_NULL) || take_label(in, MAX_LABEL, &sensor)))
        return NULL;

    PyObject *source = is_named ? decoded(name) : PyLong_FromUnsignedLongLong(number);
    PyObject *numbers[] = {PyLong_FromUnsignedLongLong(clock), PyLong_FromUnsignedLongLong(kind)}, *known = NULL;
    if (source && numbers[0] && numbers[1])
        known = PyObject_CallFunctionObjArgs(d->form, numbers[0], numbers[1], source, NULL);
    Py_XDECREF(source);
    Py_XDECREF(numbers[0]);
    Py_XDECREF(numbers[1]);
    if (!known)
        return NULL;
    heading *found = &d->headings[d->heading_count++];
    const void *packed = PyBytes_AsString(PyTuple_GetItem(known, NUMBERS));
    bytes.end = in->at;
    *found = (heading){bytes, known, sensor.at ? decoded(sensor) : NULL, packed, parts == 5};
    return !sensor.at || found->sensor ? found : NULL;
}

static bool take_values(span *in, reading *r)
{
    uint64_t count, field;
    if (!take(in, MAP, &count) || count > MOST_FIELDS)
        return false;
    for (r->count = 0; r->count < count; r->fields[r->count++] = (uint8_t)field)
        if (!take(in, UNSIGNED, &field) || field >= MOST_FIELDS || !take_integer(in, VALUE_LIMIT, &r->values[r->count]))
            return false;
    return true;
}

/* `[PACKED, back, id change, step change, numbers]`, after its type. */
static bool take_changes(decoder *d, reading *r)
{
    uint64_t back, id_change;
    int64_t change;
    if (!take(&d->in, UNSIGNED, &back) || !back || back > (uint64_t)(r - d->readings) ||
        !take(&d->in, UNSIGNED, &id_change) || !take_integer(&d->in, TIME_LIMIT, &change))
        return false;
    const reading *model = r - back;
    if (!model->is_dated || model->heading->form->kind > LOCATION || !take_exactly(&d->in, ARRAY, model->count))
        return false;
    r->heading = model->heading, r->is_dated = true, r->count = model->count;
    r->id = model->id + id_change, r->step = model->step + change, r->time = model->time + r->step;
    for (size_t at = 0; at < r->count; at++) {
        if (!take_integer(&d->in, VALUE_LIMIT, &change))
            return false;
        r->fields[at] = model->fields[at];
        r->values[at] = change + (r->heading->form->kind == LOCATION ? 0 : model->values[at]);
    }
    return r->time > -TIME_LIMIT && r->time < TIME_LIMIT;
}

/* Into their columns. Those that have none begin the text for `more`. */
static bool set_values(decoder *d, const reading *r, PyObject *row)
{
    const form *form = r->heading->form;
    uint64_t seen = 0;
    for (size_t at = 0; at < r->count; at++) {
        int64_t number = r->fields[at], scaled = r->values[at];
        if (number >= form->field_count || seen >> number & 1 || scaled < form->fields[number].low ||
            scaled > form->fields[number].high)
            return false;
        seen |= UINT64_C(1) << number;
        int64_t scale = form->fields[number].scale;
        if (number < form->columns) {
            if (!set(row, (Py_ssize_t)(form->first_column + number), PyFloat_FromDouble((double)scaled / (double)scale)))
                return false;
            continue;
        }
        PyObject *name = PyTuple_GetItem(PyTuple_GetItem(r->heading->parts, NAMES), (Py_ssize_t)number);
        put(&d->text, d->text.size ? ",\"" : "{\"");
        put_bytes(&d->text, PyBytes_AsString(name), (size_t)Py_SIZE(name)), put(&d->text, "\":");
        if (!put_quotient(&d->text, scaled, scale))
            return false;
    }
    return (seen & form->required) == form->required;
}

/* Spelled out, or by its number. */
static const extra_key *take_key(decoder *d)
{
    uint64_t number;
    if (is_next(&d->in, UNSIGNED))
        return take(&d->in, UNSIGNED, &number) && number < d->key_count ? &d->keys[number] : NULL;
    if (d->key_count == MOST_EXTRA_KEYS || !(d->keys || (d->keys = PyMem_New(extra_key, MOST_EXTRA_KEYS))))
        return NULL;
    extra_key *key = memset(&d->keys[d->key_count++], 0, sizeof *key);
    bool has_unit = is_next(&d->in, ARRAY);
    if ((has_unit && !take_exactly(&d->in, ARRAY, 2)) || !take_label(&d->in, MAX_NAME, &key->name) ||
        (has_unit && !take_label(&d->in, MAX_UNIT, &key->unit)))
        return NULL;
    while (!are_equal(d->keys[key->namesake].name, key->name))
        key->namesake++;
    return key;
}

/* An integer, or the digits of a float that is finite for sure. */
static bool take_extra_value(decoder *d)
{
    int64_t integer;
    span text;
    number found;
    if (!is_next(&d->in, TEXT))
        return take_integer(&d->in, INT64_MAX, &integer) && (put_integer(&d->text, integer), true);
    if (!take_string(&d->in, TEXT, &text) || !take_number(&text, &found) || size_of(text) || found.exponent > 2)
        return false;
    put_bytes(&d->text, found.text.at, size_of(found.text));
    return found.fraction || found.exponent;
}

static bool take_extras(decoder *d, const reading *r)
{
    uint64_t items;
    if (!take(&d->in, ARRAY, &items) || !items || items % 2 || items > 2 * MAX_EXTRAS)
        return false;
    d->units.size = 0;
    put(&d->text, d->text.size ? ",\"extra\":{" : "{\"extra\":{");
    for (; items; items -= 2) {
        const extra_key *key = take_key(d);
        if (!key || d->keys[key->namesake].last_use == r)
            return false;
        d->keys[key->namesake].last_use = r;
        put_string(&d->text, key->name), put(&d->text, ":");
        if (!take_extra_value(d))
            return false;
        put(&d->text, items > 2 ? "," : "}");
        if (key->unit.at) {
            put(&d->units, d->units.size ? "," : ",\"units\":{");
            put_string(&d->units, key->name), put(&d->units, ":"), put_string(&d->units, key->unit);
        }
    }
    if (d->units.size)
        put_bytes(&d->text, d->units.bytes, d->units.size), put(&d->text, "}");
    return !d->units.failed;
}

static bool take_measured(decoder *d, const reading *r, bool has_extras, PyObject *row)
{
    if (!set_values(d, r, row) || !(has_extras ? take_extras(d, r) : r->count))
        return false;
    return d->text.size ? (put(&d->text, "}"), set_text(row, MORE, &d->text)) : !d->text.failed;
}

static bool take_custom(decoder *d, PyObject *row)
{
    span text;
    return take_string(&d->in, TEXT, &text) && size_of(text) <= MAX_CUSTOM && is_canonical_object(text) &&
           set(row, Py_SIZE(row) - DATA, decoded(text));
}

/* Borrowed. A plaintext's messages mostly have a few topics. */
static PyObject *sensor_of(decoder *d, span text)
{
    for (size_t at = 0; at < MOST_COMPARED && at < d->topic_count; at++)
        if (are_equal(d->topics[at].text, text))
            return d->topics[at].sensor;
    for (const uint8_t *at = text.at; at < text.end; at++)
        if (!*at || *at == '+' || *at == '#')
            return NULL;
    PyObject *sensor = is_label(text, MAX_LABEL) ? decoded(text)
                       : PyErr_Occurred()        ? NULL
                                                 : PyObject_CallFunction(d->sensor_of, "N", decoded(text));
    topic *oldest = &d->topics[d->topic_count++ % MOST_COMPARED];
    Py_XDECREF(oldest->sensor);
    *oldest = (topic){text, sensor};
    return sensor;
}

static bool take_message(decoder *d, PyObject *row)
{
    span topic, payload;
    if (!take_exactly(&d->in, ARRAY, 3) || !take_string(&d->in, TEXT, &topic) || !take_string(&d->in, BYTES, &payload))
        return false;
    bool retain = take_byte(&d->in, CBOR_TRUE);
    if (!(retain || take_byte(&d->in, CBOR_FALSE)) || !size_of(topic) || size_of(topic) > MAX_TOPIC ||
        size_of(payload) > MAX_PAYLOAD || !set(row, SENSOR, Py_XNewRef(sensor_of(d, topic))))
        return false;

    put(&d->text, "{\"topic\":"), put_string(&d->text, topic);
    if (is_text(payload))
        put(&d->text, ",\"payload\":"), put_string(&d->text, payload);
    else
        put(&d->text, ",\"payload_base64\":\""), put_base64(&d->text, payload), put(&d->text, "\"");
    put(&d->text, retain ? ",\"retain\":true}" : ",\"retain\":false}");
    return !PyErr_Occurred() && set_text(row, DATA, &d->text);
}

/* A reading up to its extras, or up to its content if that is no map of values. */
static bool take_reading(decoder *d, reading *r, bool *has_extras)
{
    uint64_t parts, type;
    if (!take(&d->in, ARRAY, &parts) || !take(&d->in, UNSIGNED, &type))
        return false;
    if (type == PACKED)
        return (parts == 5 || (*has_extras = parts == 6)) && take_changes(d, r);
    if (type != READING || parts != 5 || !take(&d->in, UNSIGNED, &r->id))
        return false;
    r->step = 0, r->is_dated = !take_byte(&d->in, CBOR_NULL);
    if ((r->is_dated && !take_integer(&d->in, TIME_LIMIT, &r->time)) || !(r->heading = take_heading(d)))
        return false;
    *has_extras = r->heading->has_extras;
    return r->heading->form->kind <= LOCATION ? take_values(&d->in, r) : r->heading->form->kind <= MESSAGE && !*has_extras;
}

static PyObject *take_row(decoder *d, reading *r)
{
    bool has_extras = false;
    if (!take_reading(d, r, &has_extras))
        return NULL;
    const heading *h = r->heading;
    PyObject *row = PyList_AsTuple(PyTuple_GetItem(h->parts, BLANK));
    if (!row)
        return NULL;
    PyObject_GC_UnTrack(row); /* it holds only numbers and strings, so the collector need not look through it */
    d->text.size = 0;
    if (!(set(row, NODE, Py_NewRef(d->node)) && set(row, RECEIVED, Py_NewRef(d->received)) &&
          set(row, ID, PyLong_FromLongLong((int64_t)r->id)) &&
          (!r->is_dated || set(row, TIME, PyLong_FromLongLong(r->time))) &&
          (!h->sensor || set(row, SENSOR, Py_NewRef(h->sensor))) &&
          (h->form->kind == CUSTOM    ? take_custom(d, row)
           : h->form->kind == MESSAGE ? take_message(d, row)
                                      : take_measured(d, r, has_extras, row))))
        Py_CLEAR(row);
    return row;
}

static bool take_end(span *in)
{
    uint8_t padding = 0;
    if (!take_byte(in, END_MARK))
        return false;
    for (const uint8_t *at = in->at; at < in->end; at++)
        padding |= *at;
    return !padding;
}

static PyObject *take_rows(decoder *d)
{
    uint64_t count;
    if (!take(&d->in, ARRAY, &count) || !count || count > MOST_READINGS)
        return NULL;
    reading only; /* most frames have one, and it is too large for Python's quick allocator */
    d->readings = count == 1 ? &only : PyMem_New(reading, (size_t)count);
    d->headings = PyMem_New(heading, (size_t)count);
    PyObject *row, *rows = d->readings && d->headings ? PyList_New((Py_ssize_t)count) : PyErr_NoMemory();
    for (Py_ssize_t at = 0; rows && at < (Py_ssize_t)count; at++)
        if (!(row = take_row(d, &d->readings[at])) || PyList_SetItem(rows, at, row))
            Py_CLEAR(rows);
    if (rows && !take_end(&d->in))
        Py_CLEAR(rows);

    for (size_t at = 0; at < d->heading_count; at++) {
        Py_DECREF(d->headings[at].parts);
        Py_XDECREF(d->headings[at].sensor);
    }
    for (size_t at = 0; at < MOST_COMPARED; at++)
        Py_XDECREF(d->topics[at].sensor);
    if (count > 1)
        PyMem_Free(d->readings);
    d->readings = NULL;
    PyMem_Free(d->headings), PyMem_Free(d->keys), PyMem_Free(d->text.bytes), PyMem_Free(d->units.bytes);
    return rows;
}

static PyObject *fast_decode(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    char *plaintext;
    Py_ssize_t size;
    if (count != 5)
        return PyErr_Format(PyExc_TypeError, "fast_decode takes form, sensor_of, node, plaintext and received");
    if (PyBytes_AsStringAndSize(arguments[3], &plaintext, &size))
        return NULL;

    span in = {(const uint8_t *)plaintext, (const uint8_t *)plaintext + size};
    decoder d = {in, .form = arguments[0], .sensor_of = arguments[1], .node = arguments[2], .received = arguments[4]};
    PyObject *rows = take_rows(&d);
    if (rows || (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_ValueError)))
        return rows;
    PyErr_Clear(); /* a heading that is unreadable, or text that is no UTF-8 */
    Py_RETURN_NONE;
}

/* `[[PIECE, index, count, part]]`, perhaps with a digest after the part. */
static PyObject *fast_piece(PyObject *Py_UNUSED(module), PyObject *argument)
{
    char *plaintext;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(argument, &plaintext, &size))
        return NULL;
    span in = {(const uint8_t *)plaintext, (const uint8_t *)plaintext + size}, part, digest = {0};
    uint64_t parts, index, count;
    if (!take_exactly(&in, ARRAY, 1) || !take(&in, ARRAY, &parts) || !take_exactly(&in, UNSIGNED, PIECE) ||
        !take(&in, UNSIGNED, &index) || !take(&in, UNSIGNED, &count) || !take_string(&in, BYTES, &part) ||
        !(parts == 4 || (parts == 5 && take_string(&in, BYTES, &digest))) || !take_end(&in))
        Py_RETURN_NONE;
    return Py_BuildValue(parts == 4 ? "[iKKy#]" : "[iKKy#y#]", PIECE, (unsigned long long)index,
                         (unsigned long long)count, part.at, (Py_ssize_t)size_of(part), digest.at,
                         (Py_ssize_t)size_of(digest));
}

static PyMethodDef functions[] = {
    {"fast_decode", (PyCFunction)(void (*)(void))fast_decode, METH_FASTCALL, NULL},
    {"fast_piece", fast_piece, METH_O, NULL},
    {0},
};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_fast_decode", .m_methods = functions};

PyMODINIT_FUNC PyInit__fast_decode(void)
{
    return PyModuleDef_Init(&module);
}
