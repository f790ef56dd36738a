// sparse.c: sparse.ssp in C.

void sparse(int rows, const int *starts, const int *columns, const double *values, const double *x,
            double *restrict y) {
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        double total = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++) total += values[k] * x[columns[k]];
        y[row] = total;
    }
}
