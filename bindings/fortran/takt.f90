! takt for Fortran. The calls have the names and the meanings of those in the C headers.
!
! Trailing blanks are no part of any string. A call that can fail takes an optional `stat`, which
! it sets to 0 or to a negative number. Without one it prints the reason, and the program goes on.
!
! This is standard Fortran 2008. Compile it so that local variables are private to each thread.
module takt
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: error_unit, int32, int64, output_unit
    implicit none
    private

    public :: takt_begin, takt_end, takt_begin_at, takt_end_at, takt_mark
    public :: takt_enable, takt_is_enabled, takt_reset, takt_error, takt_meta_set
    public :: takt_counter_get, takt_counter_add
    public :: takt_context_get, takt_context_enter, takt_context_leave
    public :: takt_sample_start, takt_sample_stop, takt_sample_is_active
    public :: takt_metric_define, takt_metric_value, takt_report_print, takt_report_write
    public :: takt_mpi_begin, takt_mpi_metric_value, takt_mpi_print, takt_mpi_write
    ! Not for direct use: gfortran cannot link a submodule's calls of private procedures.
    public :: takt_hold_, takt_settle_, takt_write_lines_

    integer, parameter, public :: TAKT_FORMAT_TEXT = 0, TAKT_FORMAT_CSV = 1, TAKT_FORMAT_JSON = 2
    integer, parameter, public :: TAKT_FORMAT_HTML = 3
    integer, parameter, public :: TAKT_VIEW_TREE = 0, TAKT_VIEW_FLAT = 1

    type, public :: takt_counter
        private
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public :: takt_context
        private
        integer(c_int64_t) :: path = 0
    end type

    type, public :: takt_report_options
        integer :: format = TAKT_FORMAT_TEXT, view = TAKT_VIEW_TREE, depth = 0
        character(:), allocatable :: columns, sort, filter
        real(c_double) :: fold_percent = 0
        logical :: per_thread = .false., here = .false., reverse = .false.
    end type

    type, bind(c) :: c_options
        integer(c_size_t) :: size
        integer(c_int) :: format, view
        type(c_ptr) :: columns, sort, filter
        real(c_double) :: fold_percent
        integer(c_int) :: depth
        logical(c_bool) :: per_thread, here, reverse, reserved
    end type

    ! The options as C takes them, and the strings that they point at.
    type :: held_options
        type(c_options) :: c
        character(kind=c_char), allocatable :: columns(:), sort(:), filter(:)
    end type

    interface takt_counter_add
        module procedure add_int32, add_int64
    end interface

    ! Collective over `comm`, which under mpi_f08 is comm%MPI_VAL. They are in takt_mpi.f90.
    interface
        module subroutine takt_mpi_print(comm, unit, options, stat)
            integer, intent(in) :: comm
            integer, intent(in), optional :: unit
            type(takt_report_options), intent(in), optional :: options
            integer, intent(out), optional :: stat
        end subroutine
        module subroutine takt_mpi_write(comm, path, options, stat)
            integer, intent(in) :: comm
            character(*), intent(in) :: path
            type(takt_report_options), intent(in), optional :: options
            integer, intent(out), optional :: stat
        end subroutine
        module subroutine takt_mpi_metric_value(comm, region, expression, value, stat)
            integer, intent(in) :: comm
            character(*), intent(in) :: region, expression
            real(c_double), intent(out) :: value
            integer, intent(out), optional :: stat
        end subroutine
        module subroutine takt_mpi_begin(comm, name)
            integer, intent(in) :: comm
            character(*), intent(in) :: name
        end subroutine
    end interface

    abstract interface
        subroutine takes_text(text) bind(c)
            import
            character(kind=c_char), intent(in) :: text(*)
        end subroutine
        subroutine takes_sized_text(text, length) bind(c)
            import
            character(kind=c_char), intent(in) :: text(*)
            integer(c_size_t), value :: length
        end subroutine
        subroutine takes_level(level, text) bind(c)
            import
            integer(c_int), value :: level
            character(kind=c_char), intent(in) :: text(*)
        end subroutine
        subroutine takes_pointer(address) bind(c)
            import
            type(c_ptr), value :: address
        end subroutine
        subroutine takes_nothing() bind(c)
        end subroutine
        logical(c_bool) function gives_state() bind(c)
            import
        end function
    end interface

    procedure(takes_sized_text), bind(c, name="takt_begin_n") :: c_begin
    procedure(takes_sized_text), bind(c, name="takt_end_n") :: c_end
    procedure(takes_pointer), bind(c, name="takt_end") :: c_end_innermost
    procedure(takes_level), bind(c, name="takt_begin_at") :: c_begin_at
    procedure(takes_level), bind(c, name="takt_end_at") :: c_end_at
    procedure(takes_text), bind(c, name="takt_mark") :: c_mark
    procedure(takes_text), bind(c, name="takt_sample_start") :: c_sample_start
    procedure(takes_nothing), bind(c, name="takt_sample_stop") :: takt_sample_stop
    procedure(takes_nothing), bind(c, name="takt_reset") :: takt_reset
    procedure(takes_nothing), bind(c, name="takt_context_leave") :: takt_context_leave
    procedure(gives_state), bind(c, name="takt_is_enabled") :: c_is_enabled
    procedure(gives_state), bind(c, name="takt_sample_is_active") :: c_sample_active
    procedure(takes_pointer), bind(c, name="free") :: c_free

    interface
        logical(c_bool) function c_enable(on) bind(c, name="takt_enable")
            import
            logical(c_bool), value :: on
        end function
        type(c_ptr) function c_counter_get(name) bind(c, name="takt_counter_get")
            import
            character(kind=c_char), intent(in) :: name(*)
        end function
        integer(c_int64_t) function c_counter_add(counter, amount) bind(c, name="takt_counter_add")
            import
            type(c_ptr), value :: counter
            integer(c_int64_t), value :: amount
        end function
        integer(c_int64_t) function c_context_get() bind(c, name="takt_context_get")
            import
        end function
        subroutine c_context_enter(context) bind(c, name="takt_context_enter")
            import
            integer(c_int64_t), value :: context
        end subroutine
        integer(c_int) function c_meta_set(key, value) bind(c, name="takt_meta_set")
            import
            character(kind=c_char), intent(in) :: key(*), value(*)
        end function
        integer(c_int) function c_define(name, expression) bind(c, name="takt_metric_define")
            import
            character(kind=c_char), intent(in) :: name(*), expression(*)
        end function
        integer(c_int) function c_value(region, expression, value) bind(c, name="takt_metric_value")
            import
            character(kind=c_char), intent(in) :: region(*), expression(*)
            real(c_double), intent(inout) :: value
        end function
        integer(c_int) function c_report_write(path, options) bind(c, name="takt_report_write")
            import
            character(kind=c_char), intent(in) :: path(*)
            type(c_options), intent(in) :: options
        end function
        type(c_ptr) function c_report_string(options) bind(c, name="takt_report_string")
            import
            type(c_options), intent(in) :: options
        end function
        type(c_ptr) function c_error() bind(c, name="takt_error")
            import
        end function
        integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
            import
            type(c_ptr), value :: text
        end function
    end interface

contains

    ! len_trim is a call into the compiler's runtime, which a name with no padding can do without.
    pure integer(c_size_t) function trimmed(name)
        character(*), intent(in) :: name
        trimmed = len(name, c_size_t)
        if (trimmed == 0) return
        if (ichar(name(trimmed:trimmed)) == ichar(" ")) trimmed = len_trim(name, c_size_t)
    end function

    ! `text` is one longer than the trimmed name. Unlike trim(name) // c_null_char, this leaves the
    ! heap, and so its counters, alone.
    pure subroutine terminate(name, text)
        character(*), intent(in) :: name
        character(*), intent(out) :: text
        text = name
        text(len(text):) = c_null_char
    end subroutine

    subroutine takt_begin(name)
        character(*), intent(in) :: name
        call c_begin(name, trimmed(name))
    end subroutine

    ! Without a name it ends the innermost region.
    subroutine takt_end(name)
        character(*), intent(in), optional :: name
        if (present(name)) then
            call c_end(name, trimmed(name))
        else
            call c_end_innermost(c_null_ptr)
        end if
    end subroutine

    subroutine takt_begin_at(level, name)
        integer, intent(in) :: level
        character(*), intent(in) :: name
        character(len_trim(name) + 1) :: text
        call terminate(name, text)
        call c_begin_at(int(level, c_int), text)
    end subroutine

    subroutine takt_end_at(level, name)
        integer, intent(in) :: level
        character(*), intent(in) :: name
        character(len_trim(name) + 1) :: text
        call terminate(name, text)
        call c_end_at(int(level, c_int), text)
    end subroutine

    subroutine takt_mark(name)
        character(*), intent(in) :: name
        character(len_trim(name) + 1) :: text
        call terminate(name, text)
        call c_mark(text)
    end subroutine

    subroutine takt_enable(on, previous)
        logical, intent(in) :: on
        logical, intent(out), optional :: previous
        logical :: was
        was = c_enable(logical(on, c_bool))
        if (present(previous)) previous = was
    end subroutine

    logical function takt_is_enabled()
        takt_is_enabled = c_is_enabled()
    end function

    type(takt_counter) function takt_counter_get(name) result(counter)
        character(*), intent(in) :: name
        character(len_trim(name) + 1) :: text
        call terminate(name, text)
        counter%handle = c_counter_get(text)
    end function

    subroutine add_int64(counter, amount, earlier)
        type(takt_counter), intent(in) :: counter
        integer(int64), intent(in) :: amount
        integer(int64), intent(out), optional :: earlier
        integer(int64) :: total
        total = c_counter_add(counter%handle, amount)
        if (present(earlier)) earlier = total
    end subroutine

    subroutine add_int32(counter, amount, earlier)
        type(takt_counter), intent(in) :: counter
        integer(int32), intent(in) :: amount
        integer(int64), intent(out), optional :: earlier
        call add_int64(counter, int(amount, int64), earlier)
    end subroutine

    type(takt_context) function takt_context_get() result(context)
        context%path = c_context_get()
    end function

    subroutine takt_context_enter(context)
        type(takt_context), intent(in) :: context
        call c_context_enter(context%path)
    end subroutine

    subroutine takt_sample_start(name)
        character(*), intent(in) :: name
        character(len_trim(name) + 1) :: text
        call terminate(name, text)
        call c_sample_start(text)
    end subroutine

    logical function takt_sample_is_active()
        takt_sample_is_active = c_sample_active()
    end function

    subroutine copy_from_c(address, text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: letters(:)
        integer(c_size_t) :: i
        call c_f_pointer(address, letters, [c_strlen(address)])
        allocate (character(size(letters, kind=c_size_t)) :: text)
        do i = 1, size(letters, kind=c_size_t)
            text(i:i) = letters(i)
        end do
    end subroutine

    function takt_error() result(message)
        character(:), allocatable :: message
        call copy_from_c(c_error(), message)
    end function

    subroutine takt_settle_(code, stat)
        integer(c_int), intent(in) :: code
        integer, intent(out), optional :: stat
        character(:), allocatable :: message
        if (present(stat)) then
            stat = code
        else if (code /= 0) then
            call copy_from_c(c_error(), message)
            write (error_unit, "(2a)") "takt: ", message
        end if
    end subroutine

    subroutine takt_meta_set(key, value, stat)
        character(*), intent(in) :: key, value
        integer, intent(out), optional :: stat
        call takt_settle_(c_meta_set(trim(key)//c_null_char, trim(value)//c_null_char), stat)
    end subroutine

    subroutine takt_metric_define(name, expression, stat)
        character(*), intent(in) :: name, expression
        integer, intent(out), optional :: stat
        call takt_settle_(c_define(trim(name)//c_null_char, trim(expression)//c_null_char), stat)
    end subroutine

    ! On failure `value` is 0.
    subroutine takt_metric_value(region, expression, value, stat)
        character(*), intent(in) :: region, expression
        real(c_double), intent(out) :: value
        integer, intent(out), optional :: stat
        value = 0
        call takt_settle_(c_value(trim(region)//c_null_char, trim(expression)//c_null_char, &
                                  value), stat)
    end subroutine

    type(c_ptr) function hold_text(text, letters) result(address)
        character(:), allocatable, intent(in) :: text
        character(kind=c_char), allocatable, target, intent(out) :: letters(:)
        address = c_null_ptr
        if (.not. allocated(text)) return
        if (len_trim(text) == 0) return
        letters = transfer(trim(text)//c_null_char, [c_null_char])
        address = c_loc(letters)
    end function

    subroutine takt_hold_(held, given)
        type(held_options), target, intent(out) :: held
        type(takt_report_options), intent(in), optional :: given
        type(takt_report_options) :: options
        if (present(given)) options = given
        held%c%size = c_sizeof(held%c)
        held%c%format = options%format
        held%c%view = options%view
        held%c%columns = hold_text(options%columns, held%columns)
        held%c%sort = hold_text(options%sort, held%sort)
        held%c%filter = hold_text(options%filter, held%filter)
        held%c%fold_percent = options%fold_percent
        held%c%depth = options%depth
        held%c%per_thread = options%per_thread
        held%c%here = options%here
        held%c%reverse = options%reverse
        held%c%reserved = .false.
    end subroutine

    ! Writes a string from C, and frees it. Going through a unit keeps it in order with the
    ! program's own output, which Fortran buffers apart from C's.
    subroutine takt_write_lines_(address, unit, stat)
        type(c_ptr), intent(in) :: address
        integer, intent(in), optional :: unit
        integer, intent(out), optional :: stat
        character(:), allocatable :: text
        character(256) :: problem
        integer :: to, first, length, failed
        call copy_from_c(address, text)
        call c_free(address)
        to = output_unit
        if (present(unit)) to = unit
        failed = 0
        first = 1
        do while (first <= len(text) .and. failed == 0)
            length = index(text(first:), c_new_line) - 1
            if (length < 0) length = len(text) - first + 1
            write (to, "(a)", iostat=failed, iomsg=problem) text(first:first + length - 1)
            first = first + length + 1
        end do
        if (failed == 0) flush (to, iostat=failed, iomsg=problem)
        if (present(stat)) then
            stat = -abs(failed)
        else if (failed /= 0) then
            write (error_unit, "(2a)") "takt: cannot write the report: ", trim(problem)
        end if
    end subroutine

    ! The unit is open for formatted output. By default it is the standard output.
    subroutine takt_report_print(unit, options, stat)
        integer, intent(in), optional :: unit
        type(takt_report_options), intent(in), optional :: options
        integer, intent(out), optional :: stat
        type(held_options), target :: held
        type(c_ptr) :: text
        call takt_hold_(held, options)
        text = c_report_string(held%c)
        if (c_associated(text)) then
            call takt_write_lines_(text, unit, stat)
        else
            call takt_settle_(-1_c_int, stat)
        end if
    end subroutine

    subroutine takt_report_write(path, options, stat)
        character(*), intent(in) :: path
        type(takt_report_options), intent(in), optional :: options
        integer, intent(out), optional :: stat
        type(held_options), target :: held
        call takt_hold_(held, options)
        call takt_settle_(c_report_write(trim(path)//c_null_char, held%c), stat)
    end subroutine
end module
