# Graphs, and the planner with engines that only say what they are asked.
faltung_add_test(faltung-test-plan LABELS plan SOURCES graph_test.cpp planner_test.cpp LIBRARIES faltung::faltung)
