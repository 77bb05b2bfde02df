! Device pointers and a native stream, which gpu.cpp gives as an application's CUDA or HIP would. It stops with 77, a
! skip, without a GPU.
module device_steps
  use faltung
  use faltung_expressions
  implicit none

contains

  subroutine differences(inputs, results)
    type(faltung_expr), intent(in) :: inputs(:)
    type(faltung_expr), intent(out) :: results(:)
    results(1) = faltung_shifted(inputs(1), 1) - inputs(1)
  end subroutine

end module

program device
  use, intrinsic :: iso_c_binding
  use faltung
  use faltung_expressions
  use checks
  use device_steps
  implicit none
  interface
    type(c_ptr) function gpu_stream() bind(c)
      import
    end function
    type(c_ptr) function gpu_copy_of(values, count) bind(c)
      import
      real(c_float), intent(in) :: values(*)
      integer(c_int), value :: count
    end function
    subroutine gpu_download(values, address, count) bind(c)
      import
      real(c_float), intent(out) :: values(*)
      type(c_ptr), value :: address
      integer(c_int), value :: count
    end subroutine
  end interface
  real :: values(4) = [1, 2, 3, 4]
  real, pointer :: on_gpu(:)
  type(c_ptr) :: stream, address
  type(faltung_array) :: x, w
  type(faltung_plan) :: plan

  stream = gpu_stream()
  if (.not. c_associated(stream)) stop 77
  address = gpu_copy_of(values, 4)
  x = faltung_array(address, faltung_float32, [4])
  w = faltung_array(gpu_copy_of([1.0, 10.0, 100.0], 3), faltung_float32, [3])
  call faltung_correlate(x, w, x, stream=stream)
  call gpu_download(values, address, 4)
  call check_values(values, [210, 321, 432, 43], "addresses")

  call c_f_pointer(address, on_gpu, [4])
  call faltung_plan_convolve(plan, on_gpu(::2), [2], on_gpu(2::2), stream=stream)
  call plan%run(on_gpu(::2), on_gpu(2::2), stream=stream)
  call plan%destroy()
  call gpu_download(values, address, 4)
  call check_values(values, [210, 420, 432, 864], "sections of a pointer to device memory")

  call faltung_plan_evaluate(plan, differences, [faltung_argument(on_gpu)], [faltung_argument(on_gpu)], stream=stream)
  call plan%evaluate([faltung_argument(on_gpu)], [faltung_argument(on_gpu)], stream=stream)
  call plan%destroy()
  call gpu_download(values, address, 4)
  call check_values(values, [210, 12, 432, -864], "a step")
  call finish()
end program
