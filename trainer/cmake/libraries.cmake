# Finds what the trainer reads images, archives and weights with. Defines the target muster_trainer_libraries,
# and lists in `muster_missing_libraries` those that were not found.

add_library(muster_trainer_libraries INTERFACE IMPORTED GLOBAL)
set(muster_missing_libraries)
foreach(pair jpeg=jpeglib.h png=png.h webpdemux=webp/demux.h webp=webp/decode.h
             exif=libexif/exif-data.h archive=archive.h curl=curl/curl.h crypto=openssl/sha.h)
  string(REPLACE "=" ";" pair ${pair})
  list(POP_FRONT pair name header)
  find_library(MUSTER_LIBRARY_${name} ${name})
  find_path(MUSTER_HEADERS_${name} ${header})
  if(MUSTER_LIBRARY_${name} AND MUSTER_HEADERS_${name})
    target_link_libraries(muster_trainer_libraries INTERFACE ${MUSTER_LIBRARY_${name}})
    target_include_directories(muster_trainer_libraries INTERFACE ${MUSTER_HEADERS_${name}})
  else()
    list(APPEND muster_missing_libraries lib${name})
  endif()
endforeach()
