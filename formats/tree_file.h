/* What pleach adds to isl's YAML. It all lives in comments and in the names of marks, so that isl
 * reads every saved tree. */
#pragma once

#define TREE_HEADER "# pleach tree "
#define TREE_VERSION 1
#define TREE_TRAILER "# end of tree"
#define ANNOTATION_PREFIX "#| "
#define KEPT_PREFIX "#>"
#define LOOPS_MARK "pleach loops "
#define EXPANDED_MARK "pleach expanded "
#define REASSOCIATED_MARK "pleach reassociated "
