#include "data/encoding.h"

#include <inttypes.h>

json_t *encoding_write_names(const char *const *names) {
    json_t *list = names ? json_array() : NULL;
    for (; names && *names; names++)
        json_array_append_new(list, json_string(*names));
    return list;
}

json_t *encoding_write(const Encoding *encoding) {
    return json_pack("{ss* so* so* so* so so}", "target", encoding->target, "features",
                     encoding_write_names(encoding->features), "first_index",
                     encoding->is_sparse ? json_integer((json_int_t)encoding->first_index) : NULL,
                     "classes", encoding_write_names(encoding->classes), "centre",
                     value_vector(encoding->centre, encoding->feature_count), "scale",
                     value_vector(encoding->scale, encoding->feature_count));
}

const char *encoding_read_name(Field field) {
    if (json_is_number(field.json))
        return arena_print(field.reader->arena, "%" PRId64, field_integer(field, 1, MAX_FEATURES));
    return field_text(field);
}

const char *const *encoding_read_names(Field field, size_t most) {
    size_t count = json_array_size(field.json);
    if (count < 1 || count > most) {
        field_want(field, "a list of names, such as [\"height\", \"age\"]");
        count = 0;
    }
    const char **names = arena_new(field.reader->arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        names[i] = encoding_read_name(field_at(field, i));
    return names;
}

Encoding encoding_read(Field field) {
    Encoding encoding = {0};
    if (!field_keys(field,
                    NAMES("target", "features", "first_index", "classes", "centre", "scale")))
        return encoding;
    Field features = field_get(field, "features"), classes = field_get(field, "classes");
    Field centre = field_get(field, "centre");
    encoding.feature_count = json_array_size(centre.json);
    encoding.is_sparse = !features.json;
    if (!encoding.feature_count || encoding.feature_count > MAX_FEATURES ||
        (features.json && json_array_size(features.json) != encoding.feature_count))
        field_want(centre, "a number for each feature");
    if (encoding.is_sparse) {
        encoding.first_index = (size_t)field_integer(field_get(field, "first_index"), 0, 1);
    } else {
        encoding.target = field_text(field_get(field, "target"));
        encoding.features = encoding_read_names(features, MAX_FEATURES);
    }
    encoding.class_count = json_array_size(classes.json);
    encoding.classes = classes.json ? encoding_read_names(classes, MAX_CLASSES) : NULL;
    encoding.centre = field_vector(centre, encoding.feature_count);
    encoding.scale = field_vector(field_get(field, "scale"), encoding.feature_count);
    return encoding;
}
