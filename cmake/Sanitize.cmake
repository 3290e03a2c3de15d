# Every target gets RACKCAST_SANITIZE's sanitizers and the standard library's own checks, and stops at the first finding.
add_compile_options(-fsanitize=${RACKCAST_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=${RACKCAST_SANITIZE})
if(RACKCAST_SANITIZE STREQUAL thread)
  add_compile_definitions(RACKCAST_PLAIN_THREADS)
endif()
