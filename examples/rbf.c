/* The RBF Gram matrix as a subject for kmref, with no JSON library.
 *
 *     gcc -O2 examples/rbf.c -o rbf -lm && kmref check --kernel rbf -- ./rbf
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double rbf(const double *x, const double *z, long d, double lengthscale) {
    double sum = 0;
    for (long k = 0; k < d; k++) {
        double step = (x[k] - z[k]) / lengthscale;
        sum += step * step;
    }
    return exp(-sum / 2);
}

/* A request has no spaces, so the value of a key starts right after it. */
static char *after(char *line, const char *key) { return strstr(line, key) + strlen(key); }

static double *numbers(char *text, long count) {
    double *values = malloc(count * sizeof *values);
    if (!values) abort();
    for (long i = 0; i < count; i++) values[i] = strtod(text + strspn(text, "[],\""), &text);
    return values;
}

static void answer(char *line) {
    long n = atol(after(line, "\"n\":")), m = atol(after(line, "\"m\":"));
    long d = atol(after(line, "\"d\":"));
    double lengthscale = atof(after(line, "\"lengthscale\":"));
    double *X = numbers(after(line, "\"X\":"), n * d), *Z = numbers(after(line, "\"Z\":"), m * d);
    printf("\"outputs\":{\"K\":[");
    for (long i = 0; i < n; i++) {
        printf(i ? ",[" : "[");
        for (long j = 0; j < m; j++) /* 17 digits keep every bit */
            printf(j ? ",%.17g" : "%.17g", rbf(X + i * d, Z + j * d, d, lengthscale));
        printf("]");
    }
    printf("]}");
    free(X);
    free(Z);
}

int main(void) {
    char *line = NULL;
    size_t capacity = 0;
    puts("{\"protocol\":\"kmref\",\"version\":1}");
    while (fflush(stdout) == 0 && getline(&line, &capacity, stdin) > 0) {
        printf("{\"id\":%ld,", atol(after(line, "\"id\":")));
        if (strstr(line, "\"operation\":\"gram\"") &&
            strstr(line, "\"arguments\":{\"kernel\":{\"kind\":\"RBF\"") &&
            *after(line, "\"lengthscale\":") != '[')
            answer(line);
        else
            printf("\"unsupported\":\"only gram, for RBF with one lengthscale\"");
        puts("}");
    }
    free(line);
    return 0;
}
