/* elfutils' libdw, which is loaded when a report first needs a name. */
#pragma once

/* Why it cannot be used, or NULL if it can. Then `dw` is filled in. */
const char *libdw_unavailable(void);

#ifdef HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdwfl.h>

/* clang-format off */
#define LIBDW_USED(X) \
    X(dwfl_begin) X(dwfl_end) X(dwfl_report_elf) X(dwfl_report_end) X(dwfl_module_info) \
    X(dwfl_module_getsymtab) X(dwfl_module_getsym_info) X(dwfl_module_getdwarf) \
    X(dwfl_build_id_find_debuginfo) X(dwarf_get_units) X(dwarf_cu_info) X(dwarf_ranges) \
    X(dwarf_haspc) X(dwarf_getsrc_die) X(dwarf_linesrc) X(dwarf_lineno) X(dwarf_child) \
    X(dwarf_siblingof) X(dwarf_tag) X(dwarf_attr) X(dwarf_attr_integrate) X(dwarf_formstring) \
    X(dwarf_formudata) X(dwarf_formref_die) X(dwarf_getsrcfiles) X(dwarf_filesrc) \
    X(dwarf_decl_line) X(dwarf_dieoffset) X(dwarf_diecu) X(dwarf_cu_die) X(dwarf_srclang)
/* clang-format on */

#define LIBDW_DECLARE(name) __typeof__(name) *(name);

extern struct libdw { LIBDW_USED(LIBDW_DECLARE) } dw;

#endif
