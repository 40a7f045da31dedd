/* The one error convention: a function that can fail returns a status and fills in a message. */
#pragma once

typedef enum status {
    STATUS_OK,
    STATUS_INVALID,     /* bad input: a message, an edit or a file */
    STATUS_NOT_FOUND,   /* no such scene, blob or file */
    STATUS_LIMIT,       /* past a stated limit, or out of memory */
    STATUS_IO,          /* the system refused a read or a write */
    STATUS_DEVICE,      /* OpenCL failed */
    STATUS_UNREACHABLE, /* no daemon answers */
    STATUS_CONFLICT,    /* the scene is not at the version that a transaction was made for */
} status;

typedef struct error {
    status code;
    char message[512]; /* names the thing, the cause and, where there is one, the remedy */
} error;

#if defined(__GNUC__)
#define PRINTF_LIKE(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))
#else
#define PRINTF_LIKE(format_index)
#endif

void error_format(error *err, status code, const char *format, ...) PRINTF_LIKE(3);
void error_prepend(error *err, const char *format, ...) PRINTF_LIKE(2);

/* Fills in `err` and yields `code`. A macro, so that static analysis sees which status comes back. */
#define error_set(err, code, ...) (error_format((err), (code), __VA_ARGS__), (code))

/* Puts "context: " before the message and yields its status. */
#define error_wrap(err, ...) (error_prepend((err), __VA_ARGS__), (err)->code)

/* Returns from the calling function unless `call` succeeds. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        status tried = (call);                                                                               \
        if (tried != STATUS_OK)                                                                              \
            return tried;                                                                                    \
    } while (0)
