// The entries of DuckDB's stable C extension API that the shim uses. DuckDB hands over one table of function
// pointers, whose positions never change; each line gives an entry's position.
#include <stdbool.h>
#include <stdint.h>

#define API_VERSION "v1.5.6"

enum { TYPE_BIGINT = 5, TYPE_DOUBLE = 11, TYPE_VARCHAR = 17, TYPE_ANY = 34 };

typedef void *Handle;
typedef void Entry(void);

typedef struct {
    void (*set_error)(Handle info, const char *error);
    Handle *(*get_database)(Handle info);
    Entry *const *(*get_api)(Handle info, const char *version);
} Access;

// A text of up to 12 bytes lies in the value itself.
typedef union {
    struct { uint32_t length; char prefix[4]; const char *bytes; } remote;
    struct { uint32_t length; char bytes[12]; } inlined;
} Text;

enum { API_ENTRIES = 525 };
static Entry *api[API_ENTRIES];

#define API(position, returns, ...) ((returns (*)(__VA_ARGS__))api[position])
#define duckdb_connect API(3, int, Handle, Handle *)
#define duckdb_disconnect API(6, void, Handle *)
#define duckdb_destroy_value API(92, void, Handle *)
#define duckdb_get_bool API(118, bool, Handle)
#define duckdb_create_logical_type API(156, Handle, int)
#define duckdb_get_type_id API(166, int, Handle)
#define duckdb_destroy_logical_type API(184, void, Handle *)
#define duckdb_data_chunk_get_column_count API(189, uint64_t, Handle)
#define duckdb_data_chunk_get_vector API(190, Handle, Handle, uint64_t)
#define duckdb_data_chunk_get_size API(191, uint64_t, Handle)
#define duckdb_vector_get_column_type API(193, Handle, Handle)
#define duckdb_vector_get_data API(194, void *, Handle)
#define duckdb_vector_get_validity API(195, uint64_t *, Handle)
#define duckdb_vector_ensure_validity_writable API(196, void, Handle)
#define duckdb_vector_assign_string_element_len API(198, void, Handle, uint64_t, const char *, uint64_t)
#define duckdb_create_scalar_function API(209, Handle, void)
#define duckdb_destroy_scalar_function API(210, void, Handle *)
#define duckdb_scalar_function_set_name API(211, void, Handle, const char *)
#define duckdb_scalar_function_set_varargs API(212, void, Handle, Handle)
#define duckdb_scalar_function_set_special_handling API(213, void, Handle)
#define duckdb_scalar_function_set_volatile API(214, void, Handle)
#define duckdb_scalar_function_set_return_type API(216, void, Handle, Handle)
#define duckdb_scalar_function_set_extra_info API(217, void, Handle, void *, void (*)(void *))
#define duckdb_scalar_function_set_function API(218, void, Handle, void (*)(Handle, Handle, Handle))
#define duckdb_register_scalar_function API(219, int, Handle, Handle)
#define duckdb_scalar_function_get_extra_info API(220, void *, Handle)
#define duckdb_scalar_function_set_error API(221, void, Handle, const char *)
#define duckdb_client_context_get_config_option API(431, Handle, Handle, const char *, int *)
#define duckdb_destroy_client_context API(501, void, Handle *)
#define duckdb_scalar_function_get_state API(520, void *, Handle)
#define duckdb_scalar_function_set_init API(521, void, Handle, void (*)(Handle))
#define duckdb_scalar_function_init_set_state API(523, void, Handle, void *, void (*)(void *))
#define duckdb_scalar_function_init_get_client_context API(524, void, Handle, Handle *)
