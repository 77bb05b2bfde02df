# `bench` must read a suite as Windows and spreadsheets save it. Files go in `folder`.
string(ASCII 239 187 191 mark)
set(header "name\ttype\tshape\taxes\tfilter\tform")
set(row "f32\t40x50\t0,1\t3x3\tdense")
set(file ${folder}/saved.tsv)

function(expect succeeds pattern text)
  file(WRITE ${file} "${text}")
  execute_process(COMMAND ${bench} --suite ${file} --device host --time 1 RESULT_VARIABLE status OUTPUT_VARIABLE out
                  ERROR_VARIABLE out)
  string(COMPARE EQUAL "${status}" 0 succeeded)
  if(NOT succeeded EQUAL succeeds OR NOT out MATCHES "${pattern}")
    message(SEND_ERROR "Expected \"${pattern}\", and got status ${status} and:\n${out}")
  endif()
endfunction()

expect(1 "first.*second" "${mark}${header}\r\nfirst\t${row}\r\n\t\t\t\t\t\r\nsecond\t${row}\tstride=2\r\n\r\n")
expect(1 "first.*second" "${header}\rfirst\t${row}\rsecond\t${row}")
expect(0 "saved.tsv:3: the form is 'denser';" "${mark}${header}\r\n\r\nfirst\t${row}r\r\n")
