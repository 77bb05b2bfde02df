foreach(folder support runtime engines interface conformance gpu host portable package)
  add_subdirectory(${folder})
endforeach()
