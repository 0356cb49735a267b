! Writes and reads a formatted and an unformatted file.
program units
  implicit none
  real :: values(30000) = 1
  open (10, file='formatted.dat')
  write (10, *) values
  rewind (10)
  read (10, *) values
  open (11, file='unformatted.dat', form='unformatted')
  write (11) values
  backspace (11)
  read (11) values
end program
