// Sums the ranks' numbers. With an argument, each rank then leaves its pid in
// that folder, and waits.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  int sum = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  const char* node = getenv("MUSTER_NODE");
  printf("rank %d of %d: sum %d on %s as %d\n", rank, size, sum,
         node ? node : "this machine", (int)getuid());
  fflush(stdout);
  if (argc > 1) {
    char path[4096];
    snprintf(path, sizeof(path), "%s/%d", argv[1], rank);
    FILE* file = fopen(path, "w");
    fprintf(file, "%d", (int)getpid());
    fclose(file);
    pause();
  }
  MPI_Finalize();
  return 0;
}
