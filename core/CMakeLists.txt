find_package(Zydis REQUIRED)

add_layer(core/ir)
add_layer(core/text           USES core/ir)
add_layer(core/analysis       USES core/text)
add_layer(core/unroll         USES core/analysis)
add_layer(core/vectorize/arms USES core/analysis)
add_layer(core/vectorize/body USES core/vectorize/arms)
add_layer(core/vectorize/plan USES core/vectorize/body)
add_layer(core/vectorize/emit USES core/vectorize/plan core/unroll)
add_layer(core/shuffle        USES core/ir)
add_layer(core/schedule       USES core/analysis)
add_layer(core/x86            USES core/analysis LINKS Zydis::Zydis)
add_layer(core/pipeline       USES core/vectorize/emit core/shuffle core/schedule core/x86)
add_layer(core/api            USES core/pipeline)

# Headers are included as "ir/ir.h", without "core/".
target_include_directories(vv_core_ir PUBLIC .)
target_include_directories(vv_core_api PUBLIC include)
