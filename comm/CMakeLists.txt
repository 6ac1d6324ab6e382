parterre_layer(comm
  agreement.cpp failure_detector.cpp collective_build.cpp communicator.cpp exchanger.cpp file.cpp job.cpp lifetime.cpp
  dense_exchanger.cpp record_operation.cpp transfer.cpp transport.cpp
  channels/choice.cpp channels/link_carrier.cpp channels/link_end.cpp channels/link_receiver.cpp channels/link_sender.cpp
  channels/mpi_carrier.cpp channels/persistent_requests.cpp channels/shared_segment.cpp)
target_link_libraries(parterre_comm
  PUBLIC parterre_templates parterre_gpu Parterre::mpi
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
