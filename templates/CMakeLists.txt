parterre_layer(templates axis.cpp box.cpp distribution.cpp halo_plan.cpp layout.cpp node_grid.cpp section.cpp)
