! Scenarios for the Fortran module. The first argument names one.
program fortran_calls
    use, intrinsic :: iso_fortran_env, only: input_unit, int64, real64
    use takt
    implicit none
    character(32) :: scenario

    call get_command_argument(1, scenario)
    select case (scenario)
    case ("regions")
        call regions()
    case ("names")
        call names()
    case ("threads")
        call threads()
    case ("phases")
        call phases()
    case ("reports")
        call reports()
    case ("failures")
        call failures()
    case ("pairs")
        call pairs()
    case default
        error stop "no such scenario"
    end select

contains

    subroutine regions()
        character(80) :: padded = "sweep"
        type(takt_counter) :: cells
        integer(int64) :: earlier
        logical :: was
        integer :: i
        cells = takt_counter_get("cells   ")
        call takt_begin("solve")
        do i = 1, 3
            call takt_begin(padded)
            call takt_counter_add(cells, 10)
            call takt_end("sweep")
        end do
        call takt_counter_add(takt_counter_get("cells"), 2_int64**40, earlier)
        if (earlier /= 30) error stop "earlier"
        call takt_begin_at(1, "kept  ")
        call takt_begin_at(2, "detail")
        call takt_end_at(2, "detail")
        call takt_end_at(1, "kept")
        call takt_enable(.false., was)
        if (takt_is_enabled()) error stop "still on"
        call takt_begin("paused")
        call takt_end("paused")
        call takt_enable(was)
        call takt_mark("done  ")
        call takt_end()
    end subroutine

    ! Each line of the input is a name, which lies in a longer text that has no NUL in it.
    subroutine names()
        character(6000) :: line
        integer :: failed, n
        do
            read (input_unit, "(a)", iostat=failed) line
            if (failed /= 0) exit
            n = len_trim(line)
            call takt_begin(line)
            line(n + 1:) = repeat("#", len(line) - n)
            call takt_end(line(:n))
            call takt_begin(line(:n))
            line(n + 1:) = ""
            call takt_end(line(:n + 1))
        end do
    end subroutine

    subroutine threads()
        type(takt_context) :: context
        integer :: i
        call takt_begin("team")
        context = takt_context_get()
        !$omp parallel num_threads(3) private(i)
        call takt_context_enter(context)
        do i = 1, 1000
            call takt_begin("work ")
            call takt_counter_add(takt_counter_get("items"), 1)
            call takt_end("work")
        end do
        call takt_context_leave()
        !$omp end parallel
        call takt_end("team")
    end subroutine

    subroutine phases()
        call takt_sample_start("warm   ")
        if (.not. takt_sample_is_active()) error stop "no phase"
        call takt_sample_stop()
        if (takt_sample_is_active()) error stop "still a phase"
    end subroutine

    subroutine reports()
        real(real64) :: value
        integer :: stat, unit
        call takt_enable(.true.)
        call takt_begin("discarded")
        call takt_end("discarded")
        call takt_reset()
        call regions()
        call takt_metric_define("twice ", "2 * calls ", stat)
        if (stat /= 0) error stop "define"
        call takt_metric_value("sweep ", "twice + cells", value)
        print "(a, i0)", "before ", nint(value)
        call takt_report_print(options=takt_report_options(format=TAKT_FORMAT_CSV, &
            view=TAKT_VIEW_FLAT, columns="calls,twice  ", sort="name", filter="s*", reverse=.true.))
        print "(a)", "after"
        call takt_report_write("depth.json  ", &
                               takt_report_options(format=TAKT_FORMAT_JSON, depth=1))
        open (newunit=unit, file="unit.txt")
        call takt_report_print(unit)
        close (unit)
    end subroutine

    subroutine failures()
        real(real64) :: value
        integer :: stat, unit
        call takt_metric_value("absent", "t", value, stat)
        print "(i0, 1x, a)", stat, takt_error()
        call takt_report_print(options=takt_report_options(columns="cals"), stat=stat)
        print "(l1, 1x, a)", stat < 0, takt_error()
        open (newunit=unit, file="/dev/null", action="read")
        call takt_report_print(unit, stat=stat)
        print "(l1)", stat < 0
        call takt_report_write("no/such/folder")
    end subroutine

    subroutine pairs()
        integer :: i, rounds
        call get_command_argument(2, scenario)
        read (scenario, *) rounds
        do i = 1, rounds
            call takt_begin("assemble_element")
            call takt_end("assemble_element")
        end do
    end subroutine
end program
