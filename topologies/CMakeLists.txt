rackcast_library(topologies)
target_link_libraries(rackcast_topologies PUBLIC rackcast_sim PRIVATE Boost::headers)
