rackcast_library(sim)
target_link_libraries(rackcast_sim PUBLIC fmt::fmt)
