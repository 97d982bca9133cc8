/*
 * A folder of finished measurements, NAME.json, each with the files of its making in NAME/. A benchmark that starts
 * again on the same folder repeats only what is missing.
 */
#ifndef BENCH_SUPPORT_RESULTS_H
#define BENCH_SUPPORT_RESULTS_H

#include <jansson.h>

/* Makes the folder and holds it until the program ends. Returns its absolute path, which lasts as long. */
const char *results_open(const char *dir);
/* The kept result, or NULL. setup spells out whatever decides the result; one kept for another setup is an error. */
json_t *results_load(const char *results, const char *name, const char *setup);
/* Adds the keys "setup" and "labfuzz" to the object, and stores it. */
void results_save(const char *results, const char *name, const char *setup, json_t *result);
/* The folder NAME/, emptied of what an interrupted attempt left. The caller frees the path. */
char *results_workdir(const char *results, const char *name);

/* A digest of a file's contents, which the caller frees. */
char *results_digest(const char *path);

#endif
