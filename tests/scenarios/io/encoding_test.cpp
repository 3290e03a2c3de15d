#include <string>

#include "scenarios/io/files.hpp"
#include "tests/reading.hpp"

using namespace rackcast;
using namespace std::string_literals;

TEST_CASE("UTF-8 opens with or without its mark") {
  CHECK(decode_text("", "f").empty());
  CHECK(decode_text("xé\n", "f") == "xé\n");
  CHECK(decode_text("\xEF\xBB\xBFxé\n", "f") == "xé\n");
}

TEST_CASE("a stray byte in UTF-8 is kept") {
  CHECK(decode_text("12 \x80", "f") == "12 \x80");  // a euro sign in Windows-1252 must not vanish from a price
  CHECK(decode_text("\xFFx\xEF\xBB", "f") == "\xFFx\xEF\xBB");
}

TEST_CASE("UTF-16 opens in both byte orders") {
  CHECK(decode_text("\xFF\xFEx\0\xE9\0\r\0\n\0\x3D\xD8\x00\xDE"s, "f") == "xé\n\U0001F600");
  CHECK(decode_text("\xFE\xFF\0x\0\xE9\0\r\0\n\xD8\x3D\xDE\x00"s, "f") == "xé\n\U0001F600");
  CHECK(decode_text("\xFF\xFE", "f").empty());
}

TEST_CASE("UTF-16 that is cut within its last character loses only that") {
  CHECK(decode_text("\xFF\xFEx\0y"s, "f") == "x");
  CHECK(decode_text("\xFF\xFEx\0\x3D\xD8"s, "f") == "x");
  CHECK(decode_text("\xFE\xFF\0x\xD8\x3D\xDE"s, "f") == "x");
}

TEST_CASE("half a character within UTF-16 is refused") {
  CHECK_REFUSED(decode_text("\xFF\xFEx\0\0\xDCy\0"s, "f"), "f: the UTF-16 text is broken");
  CHECK_REFUSED(decode_text("\xFE\xFF\xD8\x3D\0y"s, "f"), "f: the UTF-16 text is broken");
}

TEST_CASE("each kind of line end becomes one line feed") {
  CHECK(decode_text("w\nx\r\ny\rz\r\r\n", "f") == "w\nx\ny\nz\n");
  CHECK(decode_text("x\r\ry\r\n\r\nz\r\r\n\n", "f") == "x\n\ny\n\nz\n\n");
  CHECK(decode_text("x\r\r\r\n", "f") == "x\n\n");  // CR, then CR CR LF
}

TEST_CASE("runs of zeros and the marks at the seams of joined files are dropped") {
  CHECK(decode_text("x\0\0\0y\xEF\xBB\xBFz"s, "f") == "xyz");
  CHECK(decode_text("\xFF\xFEx\0\0\0\0\0y\0\xFF\xFEz\0"s, "f") == "xyz");
}
