#include "reader/symbols/scopes.h"

#include "base/elf/sections.h"
#include "base/map.h"
#include "reader/symbols/libdw.h"

#ifdef HAVE_LIBDW

#include <string.h>

enum {
    DEEPEST_SCOPE = 200,
    MOST_REFERENCES = 8,
};

struct unit {
    Dwarf_Die die;
    bool is_read;
    code_index functions;
    uint64_t discarded_end; /* Up to here, its lines are mixed with those of discarded code. */
};

struct scopes {
    struct arena *arena;
    const struct elf *elf;
    code_index by_address; /* Of the units. */
    ARRAY(struct unit) units;
    ARRAY(Dwarf_Die) functions;
    struct map names_by_die;
    text_list names;
};

/* The linker moves the description of code that it has discarded to address 0, or close to it. */
static void add_ranges(struct scopes *scopes, Dwarf_Die *die, code_index *index, size_t item,
                       uint64_t *discarded_end) {
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t at = 0; (at = dw.dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (elf_code_section_at(scopes->elf, start))
            code_index_add(scopes->arena, index, start, end, item);
        else if (start < end && end < UINT32_MAX)
            *discarded_end = MAX(*discarded_end, end);
    }
}

/* By the units' own ranges, since clang writes no table of them. */
struct scopes *scopes_open(struct arena *arena, Dwarf *dwarf, const struct elf *elf) {
    struct scopes *scopes = arena_alloc(arena, 1, sizeof *scopes);
    *scopes = (struct scopes){arena, .elf = elf};
    struct unit unit = {0};
    uint64_t ignored = 0;
    for (Dwarf_CU *at = NULL;
         dwarf && dw.dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit.die, NULL) == 0;) {
        add_ranges(scopes, &unit.die, &scopes->by_address, scopes->units.count, &ignored);
        *ARRAY_PUSH(arena, scopes->units) = unit;
    }
    code_index_sort(&scopes->by_address);
    return scopes;
}

static bool is_type(int tag) {
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* A function's description may lie inside another's while its code does not: a lambda, an OpenMP
 * construct, or one that a Fortran procedure contains. */
static void list_functions(struct scopes *scopes, struct unit *unit, Dwarf_Die *scope, int depth) {
    Dwarf_Die die;
    for (int more = depth < DEEPEST_SCOPE ? dw.dwarf_child(scope, &die) : 1; more == 0;
         more = dw.dwarf_siblingof(&die, &die)) {
        int tag = dw.dwarf_tag(&die);
        size_t before = unit->functions.count;
        if (tag == DW_TAG_subprogram)
            add_ranges(scopes, &die, &unit->functions, scopes->functions.count,
                       &unit->discarded_end);
        if (unit->functions.count > before)
            *ARRAY_PUSH(scopes->arena, scopes->functions) = die;
        if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
            tag == DW_TAG_lexical_block || is_type(tag))
            list_functions(scopes, unit, &die, depth + 1);
    }
}

/* With -gsplit-dwarf, all but the lines is in a file of its own. */
static void read_unit(struct scopes *scopes, struct unit *unit) {
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dw.dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    list_functions(scopes, unit, type == DW_UT_skeleton && split.cu ? &split : &unit->die, 0);
    code_index_sort(&unit->functions);
    unit->is_read = true;
}

struct nest {
    Dwarf_Die dies[MOST_INLINED]; /* Outermost first. */
    size_t count;
};

static void find_inlined(Dwarf_Die *scope, Dwarf_Addr address, struct nest *nest, int depth) {
    Dwarf_Die die;
    for (int more = depth < DEEPEST_SCOPE ? dw.dwarf_child(scope, &die) : 1; more == 0;
         more = dw.dwarf_siblingof(&die, &die)) {
        int tag = dw.dwarf_tag(&die);
        if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
            dw.dwarf_haspc(&die, address) <= 0)
            continue;
        if (tag == DW_TAG_inlined_subroutine && nest->count < COUNT_OF(nest->dies))
            nest->dies[nest->count++] = die;
        find_inlined(&die, address, nest, depth + 1);
        return;
    }
}

static const char *text_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dw.dwarf_formstring(dw.dwarf_attr_integrate(die, name, &attribute));
}

/* A file's number counts in the unit that has the attribute. */
static struct source_place place_in(Dwarf_Die *die, unsigned file_name, unsigned line_name) {
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word line;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dw.dwarf_formudata(dw.dwarf_attr_integrate(die, line_name, &attribute), &line) != 0 ||
        dw.dwarf_formudata(dw.dwarf_attr_integrate(die, file_name, &attribute), &file) != 0 ||
        !dw.dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dw.dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return (struct source_place){0};
    return (struct source_place){dw.dwarf_filesrc(files, file, NULL, NULL), (uint32_t)line};
}

static Dwarf_Die declaration_of(Dwarf_Die die) {
    Dwarf_Attribute link;
    for (int left = MOST_REFERENCES; left-- && (dw.dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
                                                dw.dwarf_attr(&die, DW_AT_specification, &link));)
        dw.dwarf_formref_die(&link, &die);
    return die;
}

/* Moves `scope` to its child that is, or holds, the entry at `offset`. */
static bool step_towards(Dwarf_Die *scope, Dwarf_Off offset) {
    Dwarf_Die next;
    if (dw.dwarf_child(scope, scope) != 0)
        return false;
    while (dw.dwarf_siblingof(scope, &next) == 0 && dw.dwarf_dieoffset(&next) <= offset)
        *scope = next;
    return true;
}

/* C++ gives a function that only its own file can call, such as a lambda, no mangled name. */
static const char *qualified_name(struct arena *arena, Dwarf_Die *die, const char *name) {
    Dwarf_Die scope;
    Dwarf_Off offset = dw.dwarf_dieoffset(die);
    const char *scopes = "";
    bool is_lambda = strncmp(name, "operator()", 10) == 0;
    for (int depth = dw.dwarf_diecu(die, &scope, NULL, NULL) ? 0 : DEEPEST_SCOPE;
         depth < DEEPEST_SCOPE && step_towards(&scope, offset) &&
         dw.dwarf_dieoffset(&scope) != offset;
         depth++) {
        int tag = dw.dwarf_tag(&scope);
        const char *own = text_attribute(&scope, DW_AT_name);
        int line = 0;
        if (is_type(tag) && (!own || *own == '<') && dw.dwarf_decl_line(&scope, &line) == 0)
            own = arena_format(arena, "{%s at line %d}", is_lambda ? "lambda" : "class", line);
        if (own || tag == DW_TAG_namespace)
            scopes = arena_format(arena, "%s%s::", scopes, own ? own : "(anonymous namespace)");
    }
    return arena_format(arena, "%s%s", scopes, name);
}

static bool is_cpp(Dwarf_Die *die) {
    Dwarf_Die unit;
    int language = dw.dwarf_diecu(die, &unit, NULL, NULL) ? dw.dwarf_srclang(&unit) : -1;
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static const char *symbol_of(struct scopes *scopes, Dwarf_Die *die) {
    const char *symbol = text_attribute(die, DW_AT_linkage_name);
    const char *name = text_attribute(die, DW_AT_name);
    if (symbol || !name || !is_cpp(die))
        return symbol ? symbol : name;
    Dwarf_Die declaration = declaration_of(*die);
    uint32_t index = map_get(&scopes->names_by_die, (uintptr_t)declaration.addr);
    if (index < scopes->names.count)
        return scopes->names.items[index];
    map_put(scopes->arena, &scopes->names_by_die, (uintptr_t)declaration.addr,
            (uint32_t)scopes->names.count);
    return *ARRAY_PUSH(scopes->arena, scopes->names) =
               qualified_name(scopes->arena, &declaration, name);
}

static struct source_place line_at(struct unit *unit, uint64_t address) {
    Dwarf_Line *line =
        address >= unit->discarded_end ? dw.dwarf_getsrc_die(&unit->die, address) : NULL;
    int number = 0;
    return line && dw.dwarf_lineno(line, &number) == 0
               ? (struct source_place){dw.dwarf_linesrc(line, NULL, NULL), (uint32_t)number}
               : (struct source_place){0};
}

size_t scopes_frames(struct scopes *scopes, uint64_t address,
                     struct source_frame frames[MOST_INLINED]) {
    const struct code_span *span = code_index_next(&scopes->by_address, address, NULL);
    if (!span)
        return 0;
    struct unit *unit = &scopes->units.items[span->item];
    if (!unit->is_read)
        read_unit(scopes, unit);
    frames[0] = (struct source_frame){.at = line_at(unit, address)};
    if (!(span = code_index_next(&unit->functions, address, NULL)))
        return 1;
    struct nest nest = {{scopes->functions.items[span->item]}, 1};
    find_inlined(nest.dies, address, &nest, 0);
    for (size_t i = 0; i < nest.count; i++) {
        Dwarf_Die *die = &nest.dies[nest.count - 1 - i];
        frames[i].symbol = symbol_of(scopes, die);
        frames[i].definition = place_in(die, DW_AT_decl_file, DW_AT_decl_line);
        if (i + 1 < nest.count)
            frames[i + 1].at = place_in(die, DW_AT_call_file, DW_AT_call_line);
    }
    if (address < unit->discarded_end)
        frames->at = frames->definition;
    return nest.count;
}

#endif
