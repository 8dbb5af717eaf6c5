description: Ascend C operators, built by the machine's or the image's CANN and debugged with msdebug.
extends: native-debug

detect:
  files: ["*.asc"]
  requirements: [torch-npu]
  text: ['\b__aicore__\b']
  devices: [/dev/davinci_manager]

build:
  # The vendor's compiler and libraries are the machine's.
  host_libraries: true
  compilers:
    bisheng: [-O0, -g, --cce-ignore-always-inline=true]
    ccec: [-O0, -g, --cce-ignore-always-inline=true]

debug:
  native: msdebug
  vendor: ascend
  search:
    - ${env:ASCEND_TOOLKIT_HOME}/tools/msdebug/bin
    - /usr/local/Ascend/ascend-toolkit/latest/tools/msdebug/bin

container:
  base_image: ascendai/cann
  devices: ["/dev/davinci*", "/dev/devmm_svm*", "/dev/hisi_hdc*", "/dev/drv_debug*"]
  device_nodes: [/dev/davinci0, /dev/davinci_manager, /dev/devmm_svm, /dev/hisi_hdc, /dev/drv_debug]
  mounts:
    - /usr/local/dcmi
    - /usr/local/bin/npu-smi
    - /usr/local/Ascend/driver/lib64
    - /usr/local/Ascend/driver/version.info
    - /etc/ascend_install.info

editor:
  extensions: [ascend.mindstudio-debug-vscode-plugin]
