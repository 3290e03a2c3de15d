#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast {

constexpr std::size_t most_listed_hosts = 1'000'000;  // over a whole file
constexpr std::size_t longest_host_name = 64;         // Slurm's own limit

// The names of a Slurm host list, such as "gpu[001-016,020]". `room` is how many may still be made, and falls by them.
std::vector<std::string> expand_host_list(std::string_view list, std::size_t& room);

// The host list that expands to `names`, in their order.
std::string fold_host_list(const std::vector<std::string>& names);

// Letters, digits, dots, hyphens and underscores alone.
bool is_host_name(std::string_view name);

// In lower case and without its domain, as two tools' names for one host are compared.
std::string host_key(std::string_view name);

// With numbers by their value: "n2" comes before "n10".
bool naturally_before(std::string_view a, std::string_view b);

// For messages: "a, b, c and 5 more", and "1 cable" or "2 cables".
std::string first_few(const std::vector<std::string>& names);
std::string so_many(std::int64_t count, std::string_view one, std::string_view many = {});

}  // namespace rackcast
