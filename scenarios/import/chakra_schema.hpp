#pragma once

// The numbers of et_def.proto, in github.com/mlcommons/chakra at 21585d8.

namespace rackcast::chakra {

enum MetadataField { version = 1, metadata_attribute = 2 };

enum NodeField {
  id = 1,
  name = 2,
  type = 3,
  control_dependencies = 4,
  data_dependencies = 5,
  start_micros = 6,
  duration_micros = 7,
  inputs = 8,
  attribute = 10,
};

enum InputsField { values = 1 };

// The even numbers above 3 are lists.
enum AttributeField {
  attribute_name = 1,
  double_value = 3,
  float_value = 5,
  int32_value = 7,
  int64_value = 9,
  uint64_value = 13,
  sint32_value = 15,
  sint64_value = 17,
  sfixed32_value = 23,
  bool_value = 27,
  string_value = 29,
};

enum NodeType { invalid, metadata, memory_load, memory_store, compute, send, receive, collective };

}  // namespace rackcast::chakra
