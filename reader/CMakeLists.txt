add_layer(reader USES core/text)

# Outside core/, headers are included by their whole path.
target_include_directories(vv_reader PUBLIC ${PROJECT_SOURCE_DIR})
