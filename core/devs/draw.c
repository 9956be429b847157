/* A model in the language of Graphviz: clusters for coupled models, and edges for routes. */
#include "devs/model.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Between two declarations of ports. The members of an array share their edges. */
typedef struct edge {
    uint32_t output, receiver, input;
} edge;

typedef struct drawing {
    const qd_model *model;
    FILE *file;
    uint32_t *first_children, *next_siblings; /* by group; 0 for none */
    QD_VECTOR(edge) edges;
} drawing;

static void write_escaped(FILE *file, const char *text) {
    for (; *text; text++) {
        if (*text == '&')
            (void)fputs("&amp;", file);
        else if (*text == '"' || *text == '\\')
            (void)fprintf(file, "\\%c", *text);
        else
            (void)fputc(*text, file);
    }
}

static void open_group(const drawing *self, uint32_t index) {
    const qd_group *group = &self->model->groups.items[index];
    if (group->role == QD_COUPLED)
        (void)fprintf(self->file, "subgraph cluster%u { label=\"", index);
    else
        (void)fprintf(self->file, "n%u [label=\"", index);
    write_escaped(self->file, group->name);
    if (group->role == QD_ARRAY)
        (void)fprintf(self->file, "[%u]\", shape=box3d];\n", group->count);
    else if (group->role == QD_PROTOTYPE)
        (void)fputs("\", style=dashed];\n", self->file);
    else
        (void)fputs(group->role == QD_COUPLED ? "\";\n" : "\"];\n", self->file);
}

/* Depth first and without recursion, since models nest to any depth. */
static void write_nodes(const drawing *self) {
    const qd_group *groups = self->model->groups.items;
    for (uint32_t at = self->first_children[0]; at != 0;) {
        open_group(self, at);
        uint32_t next = self->first_children[at];
        for (; next == 0 && at != 0; at = groups[at].parent) {
            if (groups[at].role == QD_COUPLED)
                (void)fputs("}\n", self->file);
            next = self->next_siblings[at];
        }
        at = next;
    }
}

static int compare_edges(const void *a, const void *b) {
    return memcmp(a, b, sizeof(edge));
}

static bool list_edges(drawing *self, const qd_group *group) {
    const qd_model *model = self->model;
    const qd_ports *outputs = &model->kinds.items[group->kind].outputs;
    uint32_t rows = outputs->count * (group->role == QD_ARRAY ? group->count : 1);
    const uint32_t *starts = model->row_starts + group->first_row;
    self->edges.count = 0;
    for (uint32_t row = 0; row < rows; row++) {
        for (uint32_t at = starts[row]; at < starts[row + 1]; at++) {
            const qd_group *receiver = qd_group_of(model, model->routes[at].receiver);
            const qd_ports *inputs = &model->kinds.items[receiver->kind].inputs;
            edge found = {qd_port_run_of(outputs, row % outputs->count)->first,
                          (uint32_t)(receiver - model->groups.items),
                          qd_port_run_of(inputs, model->routes[at].port)->first};
            if (!QD_PUSH(&self->edges, found))
                return false;
        }
    }
    if (self->edges.count > 0)
        qsort(self->edges.items, self->edges.count, sizeof(edge), compare_edges);
    return true;
}

static void write_edge(const drawing *self, uint32_t sender, const edge *line) {
    const qd_group *groups = self->model->groups.items;
    const qd_kind *kinds = self->model->kinds.items;
    if (sender == 0 || line->receiver == 0)
        (void)fputs("n0 [label=\"outside\", shape=plain];\n", self->file);
    (void)fprintf(self->file, "n%u -> n%u [label=\"", sender, line->receiver);
    write_escaped(self->file,
                  qd_port_run_of(&kinds[groups[sender].kind].outputs, line->output)->port.name);
    (void)fputs(" : ", self->file);
    write_escaped(
        self->file,
        qd_port_run_of(&kinds[groups[line->receiver].kind].inputs, line->input)->port.name);
    (void)fputs("\"];\n", self->file);
}

static bool draw(drawing *self) {
    const qd_group *groups = self->model->groups.items;
    uint32_t count = (uint32_t)self->model->groups.count;
    for (uint32_t i = count; i-- > 1;) {
        self->next_siblings[i] = self->first_children[groups[i].parent];
        self->first_children[groups[i].parent] = i;
    }
    (void)fputs("digraph \"", self->file);
    write_escaped(self->file, groups[0].name);
    (void)fputs("\" {\nrankdir=LR;\nnode [shape=box];\n", self->file);
    write_nodes(self);
    for (uint32_t i = 0; i < count; i++) {
        if (!list_edges(self, &groups[i]))
            return false;
        const edge *edges = self->edges.items;
        for (size_t k = 0; k < self->edges.count; k++)
            if (k == 0 || compare_edges(&edges[k - 1], &edges[k]) != 0)
                write_edge(self, i, &edges[k]);
    }
    (void)fputs("}\n", self->file);
    return true;
}

qd_status qd_model_draw(const qd_model *model, FILE *file, qd_error *error) {
    QD_TRY(qd_check_sealed(model, error));
    if (!file)
        return qd_fail(error, QD_REFUSED, "qd_model_draw needs a file");
    uint32_t *tree = calloc(2 * model->groups.count, sizeof *tree);
    if (!tree)
        return qd_out_of_memory(error);
    drawing self = {model, file, tree, .next_siblings = tree + model->groups.count};
    bool has_memory = draw(&self);
    free(self.edges.items);
    free(tree);
    if (!has_memory)
        return qd_out_of_memory(error);
    if (fflush(file) != 0 || ferror(file))
        return qd_fail(error, QD_IO_FAILED, "cannot write the graph: %s", strerror(errno));
    return QD_OK;
}
