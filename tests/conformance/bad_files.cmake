# Spoils a right case in one way after another. `tool` must fail and say which case and why. Files go in `folder`.
set(right "op=correlate form=dense shape=4 axes=0 filter=2 extent=same boundary=constant:constant fill=0 anchor=1 \
stride=1 dilation=1 input=1,2,3,4 weights=1,10 output_shape=4 output=10,21,32,43")
set(file ${folder}/spoilt.txt)

function(expect status pattern)
  execute_process(COMMAND ${tool} ${ARGN} --target host_stream RESULT_VARIABLE actual OUTPUT_VARIABLE out
                  ERROR_VARIABLE out)
  if(NOT actual EQUAL status OR NOT out MATCHES "${pattern}" OR out MATCHES "FAIL good")
    message(SEND_ERROR "Expected status ${status} and \"${pattern}\", and got ${actual} and:\n${out}")
  endif()
endfunction()

function(spoil from to status pattern)
  string(REPLACE "${from}" "${to}" spoilt "${right}")
  file(WRITE ${file} "name=good ${right}\n\nname=bad ${spoilt}\n")
  expect(${status} "${pattern}" ${file})
endfunction()

spoil("fill=0" "fill=0.0" 0 "12 of 12 runs pass")

spoil(",32," ",33," 1 "FAIL bad .*{2} is 32, not 33.*6 of 12 runs pass")
spoil(",32," ",nan," 1 "FAIL bad .*is 32, not nan")
spoil("input=1," "input=nan," 1 "FAIL bad .*nan, not 10")
spoil("output_shape=4" "output_shape=2,2" 1 "FAIL bad .*extents are {4}, not {2, 2}")
spoil("constant:constant" "wrap:constant" 1 "FAIL bad .*wrap")
expect(0 "6 of 6 runs pass" ${file} --case good)

spoil(" stride=1" "" 2 "spoilt.txt:3: bad: stride: missing")
spoil("stride=1" "stride=0" 2 "bad: stride: '0'")
spoil("stride=1" "stride=1,1" 2 "bad: stride: expected one entry")
spoil("stride=1" "stride=1 stride=1" 2 "bad: stride: given twice")
spoil("stride=1" "stride=1 colour=red" 2 "bad: colour: not a known key")
spoil("stride=1" "stride" 2 "bad: stride: expected key=value")
spoil("axes=0" "axes=1" 2 "bad: axes: beyond")
spoil("=same" "=similar" 2 "bad: extent: 'similar'")
spoil("constant:constant" "constant" 2 "bad: boundary: 'constant' is not low:high")
spoil("1,2,3,4" "1,2,3" 2 "bad: input: 3 values")
spoil("1,2,3,4" "1,2,x,4" 2 "bad: input: 'x' is not a number")

string(ASCII 239 187 191 byte_order_mark)
file(WRITE ${file} "${byte_order_mark}# from Windows\r\nname=good ${right}\r\n\r\n")
expect(0 "6 of 6 runs pass" ${file})

expect(2 "no case has 'other'" ${CMAKE_CURRENT_LIST_DIR}/cases.txt --case other)
expect(2 "no target 'abacus'" ${file} --target abacus)
expect(2 "absent.txt: cannot be read" ${folder}/absent.txt)
file(WRITE ${file} "# nothing\n")
expect(2 "has no cases" ${file})
