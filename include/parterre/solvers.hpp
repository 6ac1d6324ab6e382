// The FFT and the solvers, with all of parterre.hpp. Link Parterre::solvers.
#pragma once

#include <parterre/parterre.hpp>
#include <parterre/solvers/fft.hpp>
#include <parterre/solvers/krylov.hpp>
#include <parterre/solvers/multigrid.hpp>
#include <parterre/solvers/poisson.hpp>
