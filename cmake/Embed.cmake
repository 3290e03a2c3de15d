# Writes FILES into OUTPUT as raw string literals; see rackcast_embed.
list(LENGTH FILES count)
file(WRITE ${OUTPUT} "#include <array>\n#include <span>\n\n#include \"scenarios/catalog/embedded_file.hpp\"\n\n"
  "namespace rackcast {\nstd::span<const EmbeddedFile> ${FUNCTION}() {\n  using namespace std::string_view_literals;\n"
  "  static constexpr std::array<EmbeddedFile, ${count}> files{{\n")
foreach(name IN LISTS FILES)
  file(READ ${name} text)
  file(APPEND ${OUTPUT} "{\"${name}\"sv, R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(APPEND ${OUTPUT} "  }};\n  return files;\n}\n}  // namespace rackcast\n")
