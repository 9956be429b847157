#include "system/program_list.h"

qd_program_list *qd_program_list_new(qd_system *system) {
    return qd_arena_copy(&system->arena, &(qd_program_list){.lock = PTHREAD_MUTEX_INITIALIZER}, 1,
                         sizeof(qd_program_list));
}

void qd_program_list_free(qd_program_list *list) {
    if (!list)
        return;
    pthread_mutex_destroy(&list->lock);
    qd_arena_free(&list->arena);
}

static qd_listed_program *find(qd_program_list *list, qd_request request) {
    qd_listed_program *found = list->newest;
    while (found && !qd_is_same_request(found->request, request))
        found = found->older;
    return found;
}

/* Memory that has once run out may be there for a later run. */
static qd_listed_program *add(qd_program_list *list, qd_program_maker *make,
                              const qd_system *system, qd_request request) {
    list->arena.exhausted = false;
    qd_listed_program *made = make(system, request, &list->arena);
    if (made) {
        made->request = request;
        made->older = list->newest;
        list->newest = made;
    }
    return made;
}

qd_status qd_find_or_make_program(qd_program_list *list, qd_program_maker *make,
                                  const qd_system *system, qd_request request,
                                  const qd_program **program, qd_error *error) {
    qd_listed_program *found = find(list, request);
    if (!found) {
        pthread_mutex_lock(&list->lock);
        if (!(found = find(list, request)))
            found = add(list, make, system, request);
        pthread_mutex_unlock(&list->lock);
    }
    *program = found ? &found->program : NULL;
    return found ? QD_OK : qd_out_of_memory(error);
}
