# Fortran has no templates, so this writes the overloads that expressions.f90 includes. Each entry is a generic name, and
# the faltung_expr function that it stands for.
set(unary "operator(-)=negate" "operator(.not.)=not" abs=abs sqrt=sqrt floor=floor conjg=conj real=real aimag=imag
          faltung_isnan=isnan exp=exp log=log sin=sin cos=cos tanh=tanh)
set(binary "operator(+)=add" "operator(-)=subtract" "operator(*)=multiply" "operator(/)=divide" "operator(**)=pow"
           "operator(.lt.)=less" "operator(.le.)=less_equal" "operator(.gt.)=greater" "operator(.ge.)=greater_equal"
           "operator(.eq.)=equal" "operator(.ne.)=not_equal" "operator(.and.)=and" "operator(.or.)=or"
           modulo=remainder min=min max=max atan2=atan2)
set(first_operands "type(faltung_expr)" "integer(c_int32_t)" "integer(c_int64_t)" "real(c_float)" "real(c_double)"
                   "complex(c_float_complex)" "complex(c_double_complex)")

# Each C function has an interface of its own, since gfortran forgets `value` in one that several calls share.
set(unary_dummies "x")
set(binary_dummies "a, b")
set(interfaces "")
set(procedures "")
set(generics "")
set(count 0)
macro(faltung_overload dummies declarations call)
  math(EXPR count "${count} + 1")
  string(APPEND interfaces "interface ${generic}\n  module procedure overload${count}\nend interface\n")
  string(APPEND procedures "type(faltung_expr) function overload${count}(${dummies}) result(y)\n"
                           "  ${declarations}\n  y%node = ${call}\nend function\n")
endmacro()

foreach(kind unary binary)
  foreach(entry IN LISTS ${kind})
    string(REGEX REPLACE "=.*" "" generic "${entry}")
    string(REGEX REPLACE ".*=" "" name "${entry}")
    list(APPEND generics "${generic}")
    string(APPEND interfaces "interface\n  type(c_expr) function c_${name}(${${kind}_dummies}) "
                             "bind(c, name=\"faltung_expr_${name}\")\n    import\n"
                             "    type(c_expr), value :: ${${kind}_dummies}\n  end function\nend interface\n")
    if(kind STREQUAL "unary")
      faltung_overload("x" "type(faltung_expr), intent(in) :: x" "c_${name}(x%node)")
      continue()
    endif()
    foreach(first IN LISTS first_operands)
      set(second "type(faltung_expr)")
      if(first STREQUAL second)
        set(second "class(*)")
      endif()
      faltung_overload("a, b" "${first}, intent(in) :: a\n  ${second}, intent(in) :: b"
                       "c_${name}(node_of(a), node_of(b))")
    endforeach()
  endforeach()
endforeach()
list(REMOVE_DUPLICATES generics)
foreach(generic IN LISTS generics)
  string(APPEND interfaces "public :: ${generic}\n")
endforeach()
file(CONFIGURE OUTPUT binding/interfaces.inc CONTENT "${interfaces}")
file(CONFIGURE OUTPUT binding/procedures.inc CONTENT "${procedures}")
