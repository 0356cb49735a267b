/* Compares takt's layout of the interpreter with the headers that this is compiled against. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "unwind/python/layout.h"

static struct python python = {.minor = PY_MINOR_VERSION};

#define SAME(field, value) printf("%s %u %zu\n", #field, python.layout.field, (size_t)(value))
#define AT(field, type, member) SAME(field, offsetof(type, member))
#define PUBLISHED(field, member) AT(field, _Py_DebugOffsets, member)

int main(void) {
    /* Each word holds its own offset, so the layout shows where takt has looked. */
    uint64_t published[PUBLISHED_SIZE / 8];
    for (size_t i = 0; i < PUBLISHED_SIZE / 8; i++)
        published[i] = 8 * i;
    memcpy(published, "xdebugpy", 8);
    published[1] = PY_VERSION_HEX;
    python_find_layout(&python, (const uint8_t *)published);
#if PY_MINOR_VERSION >= 13
    PUBLISHED(first_interpreter, runtime_state.interpreters_head);
    PUBLISHED(next_interpreter, interpreter_state.next);
    PUBLISHED(first_thread, interpreter_state.threads_head);
    PUBLISHED(next_thread, thread_state.next);
    PUBLISHED(thread_id, thread_state.thread_id);
    PUBLISHED(frame, thread_state.current_frame);
    PUBLISHED(previous, interpreter_frame.previous);
    PUBLISHED(code, interpreter_frame.executable);
    PUBLISHED(instruction, interpreter_frame.instr_ptr);
    PUBLISHED(entry, interpreter_frame.owner);
    PUBLISHED(file, code_object.filename);
    PUBLISHED(name, code_object.qualname);
    PUBLISHED(lines, code_object.linetable);
    PUBLISHED(first_line, code_object.firstlineno);
    PUBLISHED(bytecode, code_object.co_code_adaptive);
    PUBLISHED(type, pyobject.ob_type);
    PUBLISHED(bytes_size, bytes_object.ob_size);
    PUBLISHED(bytes, bytes_object.ob_sval);
    PUBLISHED(text_state, unicode_object.state);
    PUBLISHED(text_length, unicode_object.length);
    PUBLISHED(ascii, unicode_object.asciiobject_size);
#else
    AT(first_interpreter, _PyRuntimeState, interpreters.head);
    AT(next_interpreter, PyInterpreterState, next);
    AT(next_thread, PyThreadState, next);
    AT(thread_id, PyThreadState, thread_id);
    AT(file, PyCodeObject, co_filename);
    AT(first_line, PyCodeObject, co_firstlineno);
    AT(type, PyObject, ob_type);
    AT(bytes_size, PyVarObject, ob_size);
    AT(bytes, PyBytesObject, ob_sval);
    AT(text_state, PyASCIIObject, state);
    AT(text_length, PyASCIIObject, length);
    SAME(ascii, sizeof(PyASCIIObject));
#if PY_MINOR_VERSION >= 11
    AT(first_thread, PyInterpreterState, threads.head);
    AT(frame, PyThreadState, cframe);
    AT(frame_in_c, _PyCFrame, current_frame);
    AT(previous_in_c, _PyCFrame, previous);
    AT(previous, _PyInterpreterFrame, previous);
    AT(code, _PyInterpreterFrame, f_code);
    AT(instruction, _PyInterpreterFrame, prev_instr);
    AT(name, PyCodeObject, co_qualname);
    AT(bytecode, PyCodeObject, co_code_adaptive);
#else
    AT(first_thread, PyInterpreterState, tstate_head);
    AT(frame, PyThreadState, frame);
    AT(previous, PyFrameObject, f_back);
    AT(code, PyFrameObject, f_code);
    AT(instruction, PyFrameObject, f_lasti);
    AT(name, PyCodeObject, co_name);
#endif
#if PY_MINOR_VERSION == 9
    AT(lines, PyCodeObject, co_lnotab);
#else
    AT(lines, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION == 11
    AT(entry, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION == 12
    AT(entry, _PyInterpreterFrame, owner);
#endif
#endif
    return !python.is_known;
}
