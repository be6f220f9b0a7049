// A DuckDB extension whose three scalar functions forward each chunk to erduck's worker. framing.py has the format.
#include <string.h>

#include "duckdb_api.h"
#include "process.h"

enum { ANSWER, FAULT, NOT_YET };

static const char WORKER_GONE[] =
    "erduck's worker stopped or could not start; the next query starts a new one. If the system killed it, it may "
    "have run out of memory. If it never starts, put `erduck` on the PATH or set ERDUCK_PYTHON to erduck's Python.";

static uint64_t words_for(uint64_t bytes) { return (bytes + 7) / 8; }
static uint64_t mask_words(uint64_t rows) { return (rows + 63) / 64; }
static bool is_valid(const uint64_t *mask, uint64_t row) { return !mask || mask[row / 64] >> row % 64 & 1; }

static int type_of(Handle vector) {
    Handle type = duckdb_vector_get_column_type(vector);
    int id = duckdb_get_type_id(type);
    duckdb_destroy_logical_type(&type);
    return id;
}

static uint64_t column_words(Handle vector, uint64_t rows) {
    uint64_t words = 1 + mask_words(rows) + rows, bytes = 0, *mask = duckdb_vector_get_validity(vector);
    if (type_of(vector) != TYPE_VARCHAR) return words;
    const Text *texts = duckdb_vector_get_data(vector);
    for (uint64_t row = 0; row < rows; row++) bytes += is_valid(mask, row) ? texts[row].inlined.length : 0;
    return words + 1 + words_for(bytes);
}

// Returns the end of the column. One of another type goes as its type alone, which the worker refuses.
static uint64_t *write_column(uint64_t *at, Handle vector, uint64_t rows) {
    uint64_t type = *at++ = type_of(vector), *mask = duckdb_vector_get_validity(vector);
    for (uint64_t word = 0; word < mask_words(rows); word++) *at++ = mask ? mask[word] : UINT64_MAX;
    if (type == TYPE_BIGINT || type == TYPE_DOUBLE) memcpy(at, duckdb_vector_get_data(vector), 8 * rows);
    if (type != TYPE_VARCHAR) return at + rows;
    const Text *texts = duckdb_vector_get_data(vector);
    char *bytes = (char *)(at + rows + 1);
    for (uint64_t row = 0; row < rows; row++) {
        uint32_t length = is_valid(mask, row) ? texts[row].inlined.length : 0;
        memcpy(bytes + at[row], length > 12 ? texts[row].remote.bytes : texts[row].inlined.bytes, length);
        at[row + 1] = at[row] + length;
    }
    return at + rows + 1 + words_for(at[rows]);
}

// False if the words are not a column of the vector's type and length.
static bool read_column(const uint64_t *at, uint64_t words, Handle vector, uint64_t rows) {
    uint64_t type = type_of(vector), fixed = 1 + mask_words(rows) + rows + (type == TYPE_VARCHAR);
    if (words < fixed || at[0] != type) return false;
    const uint64_t *mask = at + 1, *values = mask + mask_words(rows);
    duckdb_vector_ensure_validity_writable(vector);
    memcpy(duckdb_vector_get_validity(vector), mask, 8 * mask_words(rows));
    if (type != TYPE_VARCHAR) return memcpy(duckdb_vector_get_data(vector), values, 8 * rows), true;
    for (uint64_t row = 0; row < rows; row++) {
        uint64_t start = values[row], end = values[row + 1];
        if (start > end || end > 8 * (words - fixed)) return false;
        if (is_valid(mask, row))
            duckdb_vector_assign_string_element_len(vector, row, (char *)(at + fixed) + start, end - start);
    }
    return true;
}

static uint64_t *make_request(Handle info, Handle chunk, Handle result) {
    uint64_t rows = duckdb_data_chunk_get_size(chunk), columns = duckdb_data_chunk_get_column_count(chunk), words = 5;
    for (uint64_t column = 0; column < columns; column++)
        words += column_words(duckdb_data_chunk_get_vector(chunk, column), rows);
    uint64_t *request = calloc(1 + words, 8), *at = request;
    if (!request) return NULL;
    *at++ = words, *at++ = (uintptr_t)duckdb_scalar_function_get_extra_info(info);
    *at++ = duckdb_scalar_function_get_state(info) != NULL;
    *at++ = type_of(result), *at++ = rows, *at++ = columns;
    for (uint64_t column = 0; column < columns; column++)
        at = write_column(at, duckdb_data_chunk_get_vector(chunk, column), rows);
    return request;
}

// Returns the reply's words with a zero word after them, or NULL.
static uint64_t *exchange(uint64_t *request, uint64_t *words) {
    uint64_t *reply = NULL;
    lock();
    if (has_worker_ended()) stop_worker();
    bool ok = (worker || start_worker()) && transfer(true, request, 8 * (1 + request[0])) &&
              transfer(false, words, 8) && *words && *words < UINT32_MAX && (reply = calloc(*words + 1, 8)) &&
              transfer(false, reply, 8 * *words);
    if (!ok) stop_worker(), free(reply);
    unlock();
    return ok ? reply : NULL;
}

static void forward(Handle info, Handle chunk, Handle result) {
    uint64_t words = 0, *request = make_request(info, chunk, result);
    uint64_t *reply = request ? exchange(request, &words) : NULL;
    if (!request) duckdb_scalar_function_set_error(info, "erduck ran out of memory.");
    else if (!reply) duckdb_scalar_function_set_error(info, WORKER_GONE);
    else if (reply[0] == FAULT) duckdb_scalar_function_set_error(info, (char *)(reply + 1));
    else if (!read_column(reply + 1, words - 1, result, duckdb_data_chunk_get_size(chunk)))
        duckdb_scalar_function_set_error(info, "erduck's worker sent a reply that its extension cannot read.");
    else if (reply[0] == NOT_YET) pause_briefly();  // here, where it holds up no other thread's request
    free(request), free(reply);
}

// Read from DuckDB itself, since a query could pass any value.
static void note_external_access(Handle info) {
    Handle context;
    duckdb_scalar_function_init_get_client_context(info, &context);
    Handle setting = duckdb_client_context_get_config_option(context, "enable_external_access", NULL);
    duckdb_scalar_function_init_set_state(info, setting && duckdb_get_bool(setting) ? api : NULL, NULL);
    duckdb_destroy_value(&setting);
    duckdb_destroy_client_context(&context);
}

static bool add_function(Handle connection, uintptr_t database, const char *name, int returned_type) {
    Handle function = duckdb_create_scalar_function();
    Handle any = duckdb_create_logical_type(TYPE_ANY), returned = duckdb_create_logical_type(returned_type);
    duckdb_scalar_function_set_name(function, name);
    duckdb_scalar_function_set_varargs(function, any);
    duckdb_scalar_function_set_return_type(function, returned);
    duckdb_scalar_function_set_special_handling(function);
    duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_extra_info(function, (void *)database, NULL);
    duckdb_scalar_function_set_init(function, note_external_access);
    duckdb_scalar_function_set_function(function, forward);
    bool ok = duckdb_register_scalar_function(connection, function) == 0;
    duckdb_destroy_logical_type(&any);
    duckdb_destroy_logical_type(&returned);
    duckdb_destroy_scalar_function(&function);
    return ok;
}

#ifdef _WIN32
__declspec(dllexport)
#endif
bool erduck_init_c_api(Handle info, Access *access) {
    Entry *const *entries = access->get_api(info, API_VERSION);
    Handle connection;
    if (!entries) return false;
    static uintptr_t databases;  // one worker serves all that the process loads the extension into
    lock();
    uintptr_t database = ++databases;
    if (database == 1) memcpy(api, entries, sizeof api);
    unlock();
    if (duckdb_connect(*access->get_database(info), &connection)) return false;
    bool ok = add_function(connection, database, "__er_text", TYPE_VARCHAR) &&
              add_function(connection, database, "__er_integer", TYPE_BIGINT) &&
              add_function(connection, database, "__er_real", TYPE_DOUBLE);
    duckdb_disconnect(&connection);
    if (!ok) access->set_error(info, "erduck's functions could not be registered");
    return ok;
}
