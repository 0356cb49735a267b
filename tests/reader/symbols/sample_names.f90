! A module's procedure, whose symbol is __dyn_MOD_step.
module dyn
contains
  subroutine step(x)
    real(8), intent(inout) :: x
    integer :: i
    do i = 1, 200000
      x = x * 0.999d0 + 1d0
    end do
  end subroutine
end module

program names
  use dyn
  real(8) :: x = 0, now = 0
  do while (now < 0.15d0)
    call step(x)
    call cpu_time(now)
  end do
  print *, x
end program
